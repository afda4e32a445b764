from math import isqrt

data = [int(w) for w in input().split()]
B = isqrt(len(data))
blocks = [sum(data[s:s + B]) for s in range(0, len(data), B)]
for _ in range(int(input())):
    pos, stop = map(int, input().split())
    pos, acc = pos - 1, 0
    while pos < stop:
        whole = pos % B == 0 and pos + B <= stop
        acc += blocks[pos // B] if whole else data[pos]
        pos += B if whole else 1
    print(acc)
