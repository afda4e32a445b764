import sys

size, *arrived = map(int, sys.stdin.read().split())
ticked = [False] * size
for guest in arrived:
    ticked[guest - 1] = True
print(ticked.index(False) + 1)
