a = list(map(int, input().split()))
prefix = [0]
for x in a:
    prefix.append(prefix[-1] + x)
for _ in range(int(input())):
    lo, hi = map(int, input().split())
    print(prefix[hi] - prefix[lo - 1])
