from functools import lru_cache

@lru_cache(None)
def ways(down, right):
    if 1 in (down, right):
        return 1
    return ways(down - 1, right) + ways(down, right - 1)

print(ways(*map(int, input().split())))
