import sys

_, *heights = map(int, sys.stdin.read().split())
ending_at = {}
for h in heights:
    ending_at[h] = 1 + max((length for v, length in ending_at.items() if v < h), default=0)
print(max(ending_at.values()))
