V, E = map(int, input().split())
reach = [1 << i for i in range(V)]
for _ in range(E):
    s, t = (int(x) - 1 for x in input().split())
    reach[s] |= 1 << t
    reach[t] |= 1 << s
for k in range(V):
    for i in range(V):
        if reach[i] >> k & 1:
            reach[i] |= reach[k]
print(len(set(reach)))
