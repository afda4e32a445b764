from itertools import takewhile

def hailstones(value):
    while True:
        yield value
        value = (value // 2, value * 3 + 1)[value % 2]

print(sum(1 for _ in takewhile(lambda v: v > 1, hailstones(int(input())))))
