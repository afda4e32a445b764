import sys

size, *values = map(int, sys.stdin.read().split())
answer = -float("inf")
for width in range(1, size + 1):
    window = sum(values[:width])
    answer = max(answer, window)
    for end in range(width, size):
        window += values[end] - values[end - width]
        answer = max(answer, window)
print(answer)
