import sys

source, target = sys.stdin.read().split()
row = list(range(len(target) + 1))
for letter in source:
    new = [row[0] + 1]
    for other, diagonal, above in zip(target, row, row[1:]):
        new.append(min(diagonal + (letter != other), above + 1, new[-1] + 1))
    row = new
print(row.pop())
