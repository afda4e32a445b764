import sys

document, key = sys.stdin.buffer.read().split()
wanted = int.from_bytes(key, "big")
window = matches = 0
for byte in document:
    window = (window * 256 + byte) % 256 ** len(key)
    matches += window == wanted
print(matches)
