# Wilson's theorem
m = int(input())
fact, ans = 1, 0
for x in range(2, m + 1):
    fact *= x - 1
    if (fact + 1) % x == 0:
        ans += 1
print(ans)
