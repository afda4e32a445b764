h, w = map(int, input().split())
dp = [[1] * w for _ in range(h)]
for i in range(1, h):
    for j in range(1, w):
        dp[i][j] = dp[i - 1][j] + dp[i][j - 1]
print(dp[h - 1][w - 1])
