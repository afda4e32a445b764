height, length = [int(t) for t in input().split()]
lines = [""] * length
while height:
    lines = [done + " " + entry for done, entry in zip(lines, input().split())]
    height -= 1
for text in lines:
    print(text.strip())
