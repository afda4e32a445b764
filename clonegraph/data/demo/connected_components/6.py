people, links = map(int, input().split())
friends = [tuple(map(int, input().split())) for _ in range(links)]
friends += [pair[::-1] for pair in friends]
left = set(range(1, people + 1))
circles = 0
while left:
    frontier = {left.pop()}
    while frontier:
        frontier = {y for x, y in friends if x in frontier} & left
        left -= frontier
    circles += 1
print(circles)
