def search(left, notes):
    if not notes:
        return float("inf") if left else 0
    largest, *smaller = notes
    return min(k + search(left - k * largest, smaller) for k in range(left // largest + 1))

total = int(input())
print(search(total, sorted(map(int, input().split()), reverse=True)))
