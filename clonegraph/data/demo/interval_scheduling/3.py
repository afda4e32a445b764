import sys
from collections import defaultdict

sys.stdin.readline()
starts = defaultdict(list)
for line in sys.stdin:
    a, b = map(int, line.split())
    starts[b].append(a)
dp = [0]
for t in range(1, max(starts) + 1):
    dp.append(max([dp[-1]] + [dp[a] + 1 for a in starts[t]]))
print(dp[-1])
