count = int(input())
gain = list(map(int, input().split()))
for k in reversed(range(count - 1)):
    if gain[k + 1] > 0:
        gain[k] += gain[k + 1]
gain.sort()
print(gain[-1])
