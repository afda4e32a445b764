import operator

OPS = {"+": operator.add, "-": operator.sub, "*": operator.mul}

def value(words):
    last = words.pop()
    if last not in OPS:
        return int(last)
    right = value(words)
    return OPS[last](value(words), right)

print(value(input().split()))
