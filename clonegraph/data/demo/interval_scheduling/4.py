from itertools import combinations, pairwise

N = int(input())
films = sorted(list(map(int, input().split())) for _ in range(N))
for size in range(N, 0, -1):
    if any(all(x[1] <= y[0] for x, y in pairwise(plan)) for plan in combinations(films, size)):
        print(size)
        break
