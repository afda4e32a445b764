stack = []
for token in input().split():
    if token == "+":
        stack.append(stack.pop() + stack.pop())
    elif token == "-":
        stack.append(-stack.pop() + stack.pop())
    elif token == "*":
        stack.append(stack.pop() * stack.pop())
    else:
        stack.append(int(token))
print(stack[0])
