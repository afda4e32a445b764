from collections import deque

people, step = map(int, input().split())
circle = deque(range(1, people + 1))
while len(circle) > 1:
    circle.rotate(-step)
    circle.pop()
print(circle[0])
