from functools import cache

N = int(input())
seq = tuple(int(v) for v in input().split())

@cache
def extend(pos, last):
    if pos == N:
        return 0
    skip = extend(pos + 1, last)
    return max(skip, 1 + extend(pos + 1, seq[pos])) if seq[pos] > last else skip

print(extend(0, float("-inf")))
