number = int(input())
divisors = [q for q in range(2, number + 1) if number % q == 0]
primes = [q for q in divisors if not any(q % r == 0 for r in divisors if r < q)]
print(*[q for q in primes for e in range(1, number.bit_length()) if number % q ** e == 0])
