from itertools import combinations

length = int(input())
items = [int(w) for w in input().split()]
while not any(list(pick) == sorted(set(pick)) for pick in combinations(items, length)):
    length -= 1
print(length)
