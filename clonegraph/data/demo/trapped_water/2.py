from itertools import accumulate

input()
walls = [int(t) for t in input().split()]
from_left = accumulate(walls, max)
from_right = list(accumulate(walls[::-1], max))[::-1]
print(sum(map(min, from_left, from_right)) - sum(walls))
