def best(i, room):
    if i == len(items):
        return 0
    weight, value = items[i]
    result = best(i + 1, room)
    if weight <= room:
        result = max(result, value + best(i + 1, room - weight))
    return result

count, capacity = map(int, input().split())
items = [tuple(map(int, input().split())) for _ in range(count)]
print(best(0, capacity))
