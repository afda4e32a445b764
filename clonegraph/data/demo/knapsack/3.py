import sys

N, C, *rest = map(int, sys.stdin.read().split())
ws, vs = rest[::2], rest[1::2]
ans = 0
for mask in range(1 << N):
    chosen = [k for k in range(N) if mask >> k & 1]
    if sum(ws[k] for k in chosen) <= C:
        ans = max(ans, sum(vs[k] for k in chosen))
print(ans)
