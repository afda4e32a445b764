import bisect

input()
seen, total = [], 0
for value in map(int, input().split()):
    total += len(seen) - bisect.bisect_right(seen, value)
    bisect.insort(seen, value)
print(total)
