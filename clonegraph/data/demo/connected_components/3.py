towns, roads = map(int, input().split())
islands = [{t} for t in range(1, towns + 1)]
for _ in range(roads):
    ends = set(map(int, input().split()))
    touched = [i for i in islands if i & ends]
    islands = [i for i in islands if not i & ends] + [set().union(*touched)]
print(len(islands))
