import sys

_, *towers = map(int, sys.stdin.read().split())
layers = ["".join("#" if t > y else "." for t in towers) for y in range(max(towers))]
print(sum(layer.strip(".").count(".") for layer in layers))
