import sys

tokens = sys.stdin.read().split()
unique = dict.fromkeys(tokens)
print(" ".join(unique))
