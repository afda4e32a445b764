def power(x, n, mod):
    if n == 0:
        return 1
    half = power(x, n // 2, mod)
    return half * half * (x if n % 2 else 1) % mod

print(power(*[int(t) for t in input().split()]))
