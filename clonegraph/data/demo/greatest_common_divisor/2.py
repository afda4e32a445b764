import math
import sys

numbers = [int(word) for word in sys.stdin.read().split()]
print(math.gcd(*numbers))
