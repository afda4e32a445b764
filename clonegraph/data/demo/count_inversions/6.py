input()
queue = list(map(int, input().split()))
moves = []
for smallest in sorted(queue):
    moves.append(queue.index(smallest))
    queue.remove(smallest)
print(sum(moves))
