last, total, *data = map(int, open(0).read().split())
arcs = [data[3 * i:3 * i + 3] for i in range(total)]
settled = {1: 0}
while last not in settled:
    offers = [(settled[x] + z, y) for x, y, z in arcs if x in settled and y not in settled]
    if not offers:
        print(-1)
        break
    price, vertex = min(offers)
    settled[vertex] = price
else:
    print(settled[last])
