import heapq

A, B = input(), input()
heap, done = [(0, 0, 0)], {}
while (len(A), len(B)) not in done:
    d, x, y = heapq.heappop(heap)
    if (x, y) in done or x > len(A) or y > len(B):
        continue
    done[x, y] = d
    heapq.heappush(heap, (d + 1, x + 1, y))
    heapq.heappush(heap, (d + 1, x, y + 1))
    heapq.heappush(heap, (d + (A[x:x + 1] != B[y:y + 1]), x + 1, y + 1))
print(done[len(A), len(B)])
