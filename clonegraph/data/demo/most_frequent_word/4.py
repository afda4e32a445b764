d = {}
for s in input().split():
    if s in d:
        d[s] += 1
    else:
        d[s] = 1
ranking = sorted(d.items(), key=lambda kv: (-kv[1], kv[0]))
print(ranking[0][0])
