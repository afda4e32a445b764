import sys

_, *coords = map(int, sys.stdin.read().split())
px, py = coords[-2:]
area = 0.0
for x, y in zip(coords[::2], coords[1::2]):
    area += (x - px) * (y + py) / 2
    px, py = x, y
print(max(area, -area))
