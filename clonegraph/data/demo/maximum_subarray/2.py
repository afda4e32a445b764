N = int(input())
A = [int(t) for t in input().split()]
sums = [sum(A[i:j]) for i in range(N) for j in range(i + 1, N + 1)]
print(max(sums))
