N = int(input())
buf = bytearray(input(), "ascii")
for i in range(len(buf)):
    buf[i] += N % 26
    if buf[i] > ord("z"):
        buf[i] -= 26
print(buf.decode())
