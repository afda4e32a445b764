from math import isqrt

def is_prime(k):
    return all(k % d for d in range(2, isqrt(k) + 1))

limit = int(input())
print(len(list(filter(is_prime, range(2, limit + 1)))))
