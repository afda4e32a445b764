H, W = map(int, input().split())
grid = {(x, y): value for y in range(H) for x, value in enumerate(input().split())}
for x, y in sorted(grid):
    print(grid[x, y], end="\n" if y == H - 1 else " ")
