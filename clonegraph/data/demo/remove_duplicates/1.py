seen = set()
result = []
for x in input().split():
    if x not in seen:
        seen.add(x)
        result.append(x)
print(*result)
