partner = {")": "(", "]": "["}
stack = []
ok = True
for c in input():
    if c not in partner:
        stack.append(c)
    elif not stack or stack.pop() != partner[c]:
        ok = False
print("Yes" if ok and not stack else "No")
