import sys
from collections import Counter

first, second = map(Counter, sys.stdin.read().split())
print("No" if first - second or second - first else "Yes")
