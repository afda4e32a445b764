def loads(things):
    out = [(0, 0)]
    for size, price in things:
        out += [(s + size, p + price) for s, p in out]
    return out

m, bag = map(int, input().split())
stock = [list(map(int, input().split())) for _ in range(m)]
left, right = loads(stock[:m // 2]), loads(stock[m // 2:])
print(max(p + q for s, p in left for t, q in right if s + t <= bag))
