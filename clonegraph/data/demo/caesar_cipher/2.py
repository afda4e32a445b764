from string import ascii_lowercase as abc

shift = int(input()) % 26
table = str.maketrans(abc, abc[shift:] + abc[:shift])
print(input().translate(table))
