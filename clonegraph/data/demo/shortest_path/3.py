from itertools import product

V, E = map(int, input().split())
D = [[0 if i == j else 10 ** 18 for j in range(V)] for i in range(V)]
for _ in range(E):
    s, t, length = map(int, input().split())
    D[s - 1][t - 1] = min(D[s - 1][t - 1], length)
for k, i, j in product(range(V), repeat=3):
    D[i][j] = min(D[i][j], D[i][k] + D[k][j])
print(D[0][-1] if D[0][-1] < 10 ** 18 else -1)
