import re
import string
import sys

offset, secret = sys.stdin.read().split()
ring = string.ascii_lowercase * (int(offset) // 26 + 2)
print(re.sub("[a-z]", lambda hit: ring[ring.index(hit[0]) + int(offset)], secret))
