def solve(terms):
    if len(terms) == 1:
        return int(terms[0])
    cut, needed = len(terms) - 1, 1
    while needed:
        cut -= 1
        needed += 1 if terms[cut] in "+-*" else -1
    lhs, rhs = solve(terms[:cut]), solve(terms[cut:-1])
    return [lhs + rhs, lhs - rhs, lhs * rhs]["+-*".index(terms[-1])]

print(solve(input().split()))
