def write(n):
    out = ""
    for one, five, ten in ("IVX", "XLC", "CDM", "M??"):
        n, d = divmod(n, 10)
        out = {4: one + five, 9: one + ten}.get(d, five * (d // 5) + one * (d % 5)) + out
    return out

print([write(k) for k in range(4000)].index(input()))
