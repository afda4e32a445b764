N = int(input())
A = [int(x) for x in input().split()]
swaps, changed = 0, True
while changed:
    changed = False
    for k in range(N - 1):
        if A[k] > A[k + 1]:
            A[k], A[k + 1] = A[k + 1], A[k]
            swaps += 1
            changed = True
print(swaps)
