import math

polar = []
for _ in range(int(input())):
    u, v = map(float, input().split())
    polar.append((math.hypot(u, v), math.atan2(v, u)))
wedges = [r * polar[k - 1][0] * math.sin(angle - polar[k - 1][1]) for k, (r, angle) in enumerate(polar)]
print(round(math.fabs(math.fsum(wedges))) / 2)
