_, *times = map(int, open(0).read().split())
remaining = set(zip(times[::2], times[1::2]))
picked = []
while remaining:
    picked.append(max(remaining))
    remaining = {(lo, hi) for lo, hi in remaining if hi <= picked[-1][0]}
print(len(picked))
