N = int(input())
primes = []
for candidate in range(2, N + 1):
    for p in primes:
        if candidate % p == 0:
            break
    else:
        primes.append(candidate)
print(len(primes))
