from math import isqrt

def split(x):
    for a in range(isqrt(x), 1, -1):
        if x % a == 0:
            return split(a) + split(x // a)
    return [x]

print(" ".join(map(str, sorted(split(int(input()))))))
