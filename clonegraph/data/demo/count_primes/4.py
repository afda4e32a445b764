top = int(input())
composite = {a * b for a in range(2, top) for b in range(2, top // a + 1)}
remaining = set(range(2, top + 1)) - composite
print(len(remaining))
