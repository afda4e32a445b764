x, y = (int(t) for t in input().split())
for d in range(min(x, y), 0, -1):
    if x % d == 0 and y % d == 0:
        print(d)
        break
