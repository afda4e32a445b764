N = int(input())
root = 0
for bit in reversed(range(N.bit_length() // 2 + 1)):
    trial = root | 1 << bit
    if trial ** 2 <= N:
        root = trial
print(root)
