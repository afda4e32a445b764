from math import gcd

NAMES = {3: "Fizz", 5: "Buzz", 15: "FizzBuzz"}
calls = [NAMES.get(gcd(k + 1, 15), k + 1) for k in range(int(input()))]
print(*calls, sep="\n")
