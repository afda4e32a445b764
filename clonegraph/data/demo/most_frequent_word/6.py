import statistics
import sys

tokens = sys.stdin.read().split()
tied = statistics.multimode(tokens)
print(sorted(tied)[0])
