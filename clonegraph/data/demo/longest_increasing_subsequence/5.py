size = int(input())
data = list(map(int, input().split()))
rank = {v: r for r, v in enumerate(sorted(set(data)), 1)}
tree = [0] * (size + 1)
for v in data:
    k, best = rank[v] - 1, 0
    while k:
        best = max(best, tree[k])
        k -= k & -k
    k = rank[v]
    while k <= size:
        tree[k] = max(tree[k], best + 1)
        k += k & -k
print(max(tree))
