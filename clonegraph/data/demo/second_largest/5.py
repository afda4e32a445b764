import sys

heights = list(map(int, sys.stdin.read().split()))
for h in heights:
    taller = {other for other in heights if other > h}
    if len(taller) == 1:
        print(h)
        break
