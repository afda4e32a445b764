from collections import deque

n = int(input())
values = [int(x) for x in input().split()]
dist = {n: 0}
queue = deque([n])
while queue:
    owed = queue.popleft()
    for value in values:
        if owed >= value and owed - value not in dist:
            dist[owed - value] = dist[owed] + 1
            queue.append(owed - value)
print(dist[0])
