import sys
from collections import defaultdict, deque

goal, _ = map(int, sys.stdin.readline().split())
roads = defaultdict(list)
for line in sys.stdin:
    start, *road = map(int, line.split())
    roads[start].append(road)
best, todo = {1: 0}, deque([1])
while todo:
    town = todo.popleft()
    for neighbour, minutes in roads[town]:
        if neighbour not in best or best[town] + minutes < best[neighbour]:
            best[neighbour] = best[town] + minutes
            todo.append(neighbour)
print(best[goal] if goal in best else -1)
