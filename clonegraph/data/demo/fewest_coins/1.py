amount = int(input())
coins = list(map(int, input().split()))
dp = [0] + [10 ** 9] * amount
for c in coins:
    for v in range(c, amount + 1):
        dp[v] = min(dp[v], dp[v - c] + 1)
print(dp[amount])
