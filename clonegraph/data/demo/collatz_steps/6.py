import itertools

a = int(input())
for t in itertools.count():
    if a < 2:
        print(t)
        break
    a = (7 * a + 2 - (-1) ** a * (5 * a + 2)) // 4
