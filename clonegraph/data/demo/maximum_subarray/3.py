from itertools import accumulate

input()
prefix = list(accumulate(map(int, input().split()), initial=0))
lowest = accumulate(prefix, min)
print(max(p - low for p, low in zip(prefix[1:], lowest)))
