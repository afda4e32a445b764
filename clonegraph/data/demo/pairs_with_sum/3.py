from bisect import bisect_left, bisect_right

S = int(input())
A = sorted(int(t) for t in input().split())
res = 0
for i, v in enumerate(A):
    res += bisect_right(A, S - v, i + 1) - bisect_left(A, S - v, i + 1)
print(res)
