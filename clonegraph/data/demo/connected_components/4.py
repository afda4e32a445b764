import sys

size, _, *flat = map(int, sys.stdin.read().split())
label = {v: v for v in range(1, size + 1)}
changed = True
while changed:
    changed = False
    for p, q in zip(flat[::2], flat[1::2]):
        if label[p] != label[q]:
            label[p] = label[q] = min(label[p], label[q])
            changed = True
print(len(set(label.values())))
