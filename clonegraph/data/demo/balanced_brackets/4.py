def parse(pos):
    while src[pos] in "([":
        closer = ")" if src[pos] == "(" else "]"
        pos = parse(pos + 1)
        if src[pos] != closer:
            raise ValueError(pos)
        pos += 1
    return pos

src = input() + "$"
try:
    print("Yes" if src[parse(0)] == "$" else "No")
except ValueError:
    print("No")
