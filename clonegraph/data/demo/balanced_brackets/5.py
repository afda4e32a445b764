from functools import cache

T = input()

@cache
def good(i, j):
    if i == j:
        return True
    return any(T[i] + T[k] in ("()", "[]") and good(i + 1, k) and good(k + 1, j) for k in range(i + 1, j))

print("Yes" if good(0, len(T)) else "No")
