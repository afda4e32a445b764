def length(x):
    if x == 1:
        return 0
    return 1 + length(3 * x + 1 if x & 1 else x >> 1)

print(length(int(input())))
