total, gap = map(int, input().split())
after = {i: i % total + 1 for i in range(1, total + 1)}
cur = total
while after[cur] != cur:
    for _ in range(gap - 1):
        cur = after[cur]
    after[cur] = after[after[cur]]
print(cur)
