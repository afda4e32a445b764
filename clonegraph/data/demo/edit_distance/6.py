start = input()
goal = input()
level, steps = {start}, 0
while goal not in level:
    splits = [(w[:k], w[k:]) for w in level for k in range(len(w) + 1)]
    level = {head + c + tail[drop:] for head, tail in splits for c in {"", *goal} for drop in (0, 1)}
    steps += 1
print(steps)
