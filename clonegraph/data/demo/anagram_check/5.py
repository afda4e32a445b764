from math import prod

primes = [p for p in range(2, 102) if all(p % d for d in range(2, p))]
prints = {prod(primes[ord(c) - 97] for c in input()) for _ in range(2)}
print("Yes" if len(prints) == 1 else "No")
