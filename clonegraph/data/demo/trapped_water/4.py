input()
stack, volume = [], 0
for x, height in enumerate(map(int, input().split())):
    while stack and stack[-1][1] < height:
        _, floor = stack.pop()
        if stack:
            edge, rim = stack[-1]
            volume += (min(rim, height) - floor) * (x - edge - 1)
    stack.append((x, height))
print(volume)
