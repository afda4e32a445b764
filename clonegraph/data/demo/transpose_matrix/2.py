n, m = map(int, input().split())
b = [[0] * n for _ in range(m)]
for i in range(n):
    a = list(map(int, input().split()))
    for j in range(m):
        b[j][i] = a[j]
for j in range(m):
    print(" ".join(map(str, b[j])))
