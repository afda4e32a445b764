def fan(points):
    if len(points) < 3:
        return 0
    (ax, ay), (bx, by), (cx, cy), *rest = points
    triangle = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
    return triangle + fan([(ax, ay), (cx, cy), *rest])

N = int(input())
print("%.1f" % abs(fan([[int(t) for t in input().split()] for _ in range(N)]) / 2))
