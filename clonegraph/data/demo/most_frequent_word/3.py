from itertools import groupby

best, record = "", 0
for name, group in groupby(sorted(input().split())):
    size = len(list(group))
    if size > record:
        best, record = name, size
print(best)
