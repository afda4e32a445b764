from itertools import combinations_with_replacement, count

goal = int(input())
purse = tuple(map(int, input().split()))
for size in count(1):
    if goal in map(sum, combinations_with_replacement(purse, size)):
        print(size)
        break
