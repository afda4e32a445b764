n, m = map(int, input().split())
parent = list(range(n + 1))

def find(x):
    while parent[x] != x:
        parent[x] = parent[parent[x]]
        x = parent[x]
    return x

for _ in range(m):
    a, b = map(int, input().split())
    parent[find(a)] = find(b)
print(sum(find(v) == v for v in range(1, n + 1)))
