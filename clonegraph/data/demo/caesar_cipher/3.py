from collections import deque

plain = "abcdefghijklmnopqrstuvwxyz"
wheel = deque(plain)
wheel.rotate(-int(input()))
key = dict(zip(plain, wheel))
print("".join(map(key.get, input())))
