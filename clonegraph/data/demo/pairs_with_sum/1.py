k = int(input())
a = list(map(int, input().split()))
seen = {}
ans = 0
for x in a:
    ans += seen.get(k - x, 0)
    seen[x] = seen.get(x, 0) + 1
print(ans)
