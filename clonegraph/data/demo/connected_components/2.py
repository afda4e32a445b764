from collections import defaultdict

def visit(node):
    seen.add(node)
    for other in graph[node]:
        if other not in seen:
            visit(other)

N, M = map(int, input().split())
graph, seen, groups = defaultdict(list), set(), 0
for _ in range(M):
    u, v = map(int, input().split())
    graph[u].append(v)
    graph[v].append(u)
for start in range(1, N + 1):
    if start not in seen:
        groups += 1
        visit(start)
print(groups)
