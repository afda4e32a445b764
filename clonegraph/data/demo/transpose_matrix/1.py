h, w = map(int, input().split())
rows = [input().split() for _ in range(h)]
for column in zip(*rows):
    print(*column)
