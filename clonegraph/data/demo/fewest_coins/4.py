T = int(input())
D = list(map(int, input().split()))
reach, used = 1, 0
while not reach >> T & 1:
    shifted = 0
    for d in D:
        shifted |= reach << d
    reach = shifted
    used += 1
print(used)
