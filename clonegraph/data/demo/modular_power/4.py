from functools import reduce
from itertools import repeat

A, N, P = map(int, input().split())
print(reduce(lambda acc, factor: acc * factor % P, repeat(A, N), 1))
