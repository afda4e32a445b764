g, e, q = map(int, input().split())
orbit, current = [], 1
while current not in orbit:
    orbit.append(current)
    current = current * g % q
start = orbit.index(current)
if e >= start:
    e = start + (e - start) % (len(orbit) - start)
print(orbit[e])
