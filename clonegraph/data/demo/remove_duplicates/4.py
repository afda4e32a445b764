def nub(items):
    if not items:
        return []
    head, *tail = items
    return [head] + nub([t for t in tail if t != head])

print(*nub(input().split()))
