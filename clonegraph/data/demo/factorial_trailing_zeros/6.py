import sys

limit = int(sys.stdin.read())
powers = [5 ** e for e in range(1, limit.bit_length() + 1)]
print(sum(limit // p for p in powers))
