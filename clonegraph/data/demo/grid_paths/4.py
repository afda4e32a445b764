from itertools import accumulate

height, width = map(int, input().split())
line = [1] * width
for _ in range(height - 1):
    line = list(accumulate(line))
print(line[-1])
