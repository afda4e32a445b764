goods, limit = map(int, input().split())
lightest = {0: 0}
for _ in range(goods):
    mass, worth = map(int, input().split())
    for gained, carried in list(lightest.items()):
        if carried + mass < lightest.get(gained + worth, limit + 1):
            lightest[gained + worth] = carried + mass
print(max(lightest))
