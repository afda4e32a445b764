a = list(map(int, input().split()))
distinct = list(set(a))
distinct.sort(key=a.index)
print(" ".join(str(v) for v in distinct))
