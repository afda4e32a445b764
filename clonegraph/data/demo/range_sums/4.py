leaves = list(map(int, input().split()))
n = len(leaves)
seg = [0] * n + leaves
for p in range(n - 1, 0, -1):
    seg[p] = seg[2 * p] + seg[2 * p + 1]
for _ in range(int(input())):
    left, right = (int(s) + n for s in input().split())
    left, total = left - 1, 0
    while left < right:
        if left & 1:
            total += seg[left]
        if right & 1:
            total += seg[right - 1]
        left, right = (left + 1) >> 1, right >> 1
    print(total)
