input()
cards = sorted(map(int, input().split()))
lo, hi = 0, len(cards)
while lo < hi:
    mid = (lo + hi) // 2
    if cards[mid] == mid + 1:
        lo = mid + 1
    else:
        hi = mid
print(lo + 1)
