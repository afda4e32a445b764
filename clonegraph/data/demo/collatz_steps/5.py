path = [int(input())]
while path[-1] > 1:
    half, odd = divmod(path[-1], 2)
    path.extend([6 * half + 4, 3 * half + 2] if odd else [half])
print(len(path) - 1)
