from collections import deque
from operator import mul, sub

xs, ys = zip(*[map(int, input().split()) for _ in range(int(input()))])
ahead, behind = deque(ys), deque(ys)
ahead.rotate(-1)
behind.rotate(1)
print(f"{abs(sum(map(mul, xs, map(sub, ahead, behind)))) / 2:.1f}")
