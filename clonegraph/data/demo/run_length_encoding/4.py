def encode(rest):
    if rest == "":
        return ""
    tail = rest.lstrip(rest[0])
    return "%s%d" % (rest[0], len(rest) - len(tail)) + encode(tail)

print(encode(input()))
