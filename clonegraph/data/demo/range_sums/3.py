def up_to(i):
    return tree[i] + up_to(i & (i - 1)) if i else 0

tree = [0, *map(int, input().split())]
for k in range(1, len(tree)):
    if k + (k & -k) < len(tree):
        tree[k + (k & -k)] += tree[k]
Q = int(input())
for _ in range(Q):
    L, R = map(int, input().split())
    print(up_to(R) - up_to(L - 1))
