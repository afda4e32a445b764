from collections import Counter

H, W = [int(s) for s in input().split()]
walkers = Counter({(1, 1): 1})
while (H, W) not in walkers:
    moved = Counter()
    for (y, x), many in walkers.items():
        moved[y + 1, x] += many
        moved[y, x + 1] += many
    walkers = moved
print(walkers[H, W])
