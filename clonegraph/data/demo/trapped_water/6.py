def fill(slope):
    peak = held = 0
    for bar in slope:
        if bar > peak:
            peak = bar
        held += peak - bar
    return held

input()
bars = list(map(int, input().split()))
summit = bars.index(max(bars))
print(fill(bars[:summit]) + fill(reversed(bars[summit:])))
