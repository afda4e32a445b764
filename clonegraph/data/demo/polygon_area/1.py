n = int(input())
p = [tuple(map(int, input().split())) for _ in range(n)]
s = 0
for i in range(n):
    j = (i + 1) % n
    s += p[i][0] * p[j][1] - p[j][0] * p[i][1]
print(abs(s) / 2)
