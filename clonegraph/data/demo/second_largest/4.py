A = [int(s) for s in input().split()]
top = max(A)
below = filter(lambda v: v != top, A)
print(max(below))
