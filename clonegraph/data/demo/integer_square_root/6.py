from itertools import count

limit = int(input())
too_big = next(side for side in count() if side * side > limit)
print(too_big - 1)
