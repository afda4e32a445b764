import sys

header, _, *questions = sys.stdin.read().splitlines()
values = [int(t) for t in header.split()]
spans = (map(int, q.split()) for q in questions)
print(*(sum(values[first - 1:last]) for first, last in spans), sep="\n")
