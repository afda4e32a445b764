def solve(part):
    if len(part) == 1:
        return (part[0],) * 4
    mid = len(part) // 2
    lt, lp, ls, lb = solve(part[:mid])
    rt, rp, rs, rb = solve(part[mid:])
    return lt + rt, max(lp, lt + rp), max(rs, rt + ls), max(lb, rb, ls + rp)

input()
print(solve([*map(int, input().split())])[3])
