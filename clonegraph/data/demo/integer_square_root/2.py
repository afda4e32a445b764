import math
import sys

area = int(sys.stdin.readline())
print(math.isqrt(area))
