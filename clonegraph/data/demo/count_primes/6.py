pool = list(range(2, int(input()) + 1))
found = 0
while pool:
    head = pool[0]
    pool = [v for v in pool if v % head != 0]
    found += 1
print(found)
