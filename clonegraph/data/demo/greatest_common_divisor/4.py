def stein(u, v):
    if u == v:
        return u
    if not u & 1 and not v & 1:
        return stein(u >> 1, v >> 1) << 1
    if not u & 1:
        return stein(u >> 1, v)
    if not v & 1:
        return stein(u, v >> 1)
    return stein(abs(u - v), min(u, v))

print(stein(*map(int, input().split())))
