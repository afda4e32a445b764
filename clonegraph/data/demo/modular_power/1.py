import sys

base, exponent, modulus = map(int, sys.stdin.read().split())
answer = pow(base, exponent, modulus)
print(answer)
