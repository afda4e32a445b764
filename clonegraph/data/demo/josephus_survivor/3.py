def eliminate(players, start, count):
    if len(players) == 1:
        return players[0]
    out = (start + count - 1) % len(players)
    return eliminate(players[:out] + players[out + 1:], out, count)

N, K = (int(t) for t in input().split())
print(eliminate(list(range(1, N + 1)), 0, K))
