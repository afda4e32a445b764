A = input().split()
i = len(A) - 1
while i > 0:
    if A[i] in A[:i]:
        del A[i]
    i -= 1
print(" ".join(A))
