def mirrored(t):
    if len(t) <= 1:
        return True
    return t[0] == t[-1] and mirrored(t[1:-1])

print(["No", "Yes"][mirrored(input())])
