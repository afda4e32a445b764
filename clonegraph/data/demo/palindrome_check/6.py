import sys

line = sys.stdin.readline().rstrip()
mismatches = sum(a != b for a, b in zip(line, reversed(line)))
print("No" if mismatches else "Yes")
