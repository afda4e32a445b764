import functools
import sys

price, *kinds = map(int, sys.stdin.read().split())

@functools.cache
def pay(rest):
    return 0 if rest == 0 else 1 + min(pay(rest - k) for k in kinds if k <= rest)

print(pay(price))
