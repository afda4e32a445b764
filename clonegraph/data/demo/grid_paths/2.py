import math

rows, cols = (int(t) - 1 for t in input().split())
print(math.comb(rows + cols, rows))
