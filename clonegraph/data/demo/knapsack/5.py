k, cap = [int(s) for s in input().split()]
front = [(0, 0)]
for _ in range(k):
    a, b = [int(s) for s in input().split()]
    merged = sorted(front + [(x + a, y + b) for x, y in front if x + a <= cap])
    front = merged[:1]
    for state in merged:
        if state[1] > front[-1][1]:
            front.append(state)
print(front[-1][1])
