from itertools import groupby

s = input()
parts = [c + str(len(list(g))) for c, g in groupby(s)]
print("".join(parts))
