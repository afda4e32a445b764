lo, hi = 0, int(input()) - 1
A = list(map(int, input().split()))
level = ans = 0
while lo < hi:
    if A[lo] < A[hi]:
        ground = A[lo]
        lo += 1
    else:
        ground = A[hi]
        hi -= 1
    level = max(level, ground)
    ans += level - ground
print(ans)
