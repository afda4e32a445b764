INF = float("inf")
N, M = map(int, input().split())
edges = [list(map(int, input().split())) for _ in range(M)]
cost = [INF] * (N + 1)
cost[1] = 0
for _ in range(N):
    for a, b, c in edges:
        cost[b] = min(cost[b], cost[a] + c)
print(-1 if cost[N] == INF else cost[N])
