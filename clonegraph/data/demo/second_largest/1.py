a = list(map(int, input().split()))
distinct = sorted(set(a))
distinct.pop()
print(distinct[-1])
