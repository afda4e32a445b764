import heapq

scores = {int(token) for token in input().split()}
gold, silver = heapq.nlargest(2, scores)
print(silver)
