from itertools import combinations

target = int(input())
numbers = map(int, input().split())
print(sum(1 for p, q in combinations(numbers, 2) if p + q == target))
