items = input().split()
i = 0
while len(items) > 1:
    if items[i] in ("+", "-", "*"):
        x, y, op = int(items[i - 2]), int(items[i - 1]), items[i]
        items[i - 2:i + 1] = [x * y if op == "*" else x + y if op == "+" else x - y]
        i -= 2
    i += 1
print(items[0])
