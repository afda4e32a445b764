import sys

size, *cards = map(int, sys.stdin.read().split())
bit = [0] * (size + 1)
answer = 0
for position in sorted(range(size), key=cards.__getitem__):
    answer += position
    i = j = position + 1
    while i > 0:
        answer -= bit[i]
        i &= i - 1
    while j <= size:
        bit[j] += 1
        j += j & -j
print(answer)
