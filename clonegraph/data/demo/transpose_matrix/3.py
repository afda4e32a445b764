import sys

_, width, *cells = sys.stdin.read().split()
step = int(width)
print("\n".join(" ".join(cells[start::step]) for start in range(step)))
