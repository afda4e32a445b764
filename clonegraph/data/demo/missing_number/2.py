N = int(input())
present = {int(t) for t in input().split()}
(absent,) = set(range(1, N + 1)) - present
print(absent)
