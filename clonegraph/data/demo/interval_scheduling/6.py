import heapq

heap = []
for _ in range(int(input())):
    heapq.heappush(heap, tuple(map(int, input().split())))
kept = []
while heap:
    left, right = heapq.heappop(heap)
    if kept and left < kept[-1]:
        kept[-1] = min(kept[-1], right)
    else:
        kept.append(right)
print(len(kept))
