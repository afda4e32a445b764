N = int(input())
smallest = list(range(N + 1))
for p in range(N, 1, -1):
    for multiple in range(p * p, N + 1, p):
        smallest[multiple] = p
out = []
while N > 1:
    out.append(str(smallest[N]))
    N //= smallest[N]
print(" ".join(out))
