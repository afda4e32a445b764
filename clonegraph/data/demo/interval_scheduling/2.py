from functools import cache

talks = [[int(t) for t in input().split()] for _ in range(int(input()))]

@cache
def most(now):
    return max((1 + most(finish) for begin, finish in talks if begin >= now), default=0)

print(most(0))
