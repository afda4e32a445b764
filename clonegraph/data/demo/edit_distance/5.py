def within(p, q, budget):
    while p and q and p[-1] == q[-1]:
        p, q = p[:-1], q[:-1]
    if p == q:
        return True
    options = [(p[:-1], q), (p, q[:-1]), (p[:-1], q[:-1])]
    return budget > 0 and any(within(u, v, budget - 1) for u, v in options)

old, new = input(), input()
edits = 0
while not within(old, new, edits):
    edits += 1
print(edits)
