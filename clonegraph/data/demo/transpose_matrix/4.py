from collections import deque

R, C = map(int, input().split())
queues = [deque(input().split()) for _ in range(R)]
while queues[0]:
    print(*[q.popleft() for q in queues])
