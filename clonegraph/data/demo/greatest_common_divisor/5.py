def divisors(n):
    return {k for k in range(1, n + 1) if n % k == 0}

first, second = input().split()
common = divisors(int(first)) & divisors(int(second))
print(max(common))
