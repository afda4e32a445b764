def trips(here, visited, spent):
    if here == cities:
        yield spent
        return
    for origin, there, fare in flights:
        if origin == here and there not in visited:
            yield from trips(there, visited | {there}, spent + fare)

cities, count = map(int, input().split())
flights = [[int(x) for x in input().split()] for _ in range(count)]
print(min(trips(1, {1}, 0), default=-1))
