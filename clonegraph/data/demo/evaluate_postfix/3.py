import re

def apply(match):
    a, b = int(match[1]), int(match[2])
    return str({"+": a + b, "-": a - b, "*": a * b}[match[3]])

expression = input().strip()
while " " in expression:
    expression = re.sub(r"(-?\d+) (-?\d+) ([-+*])(?!\d)", apply, expression, count=1)
print(expression)
