m = int(input())
total = 0
while True:
    zeros = (m & -m).bit_length() - 1
    m >>= zeros
    total += zeros
    if m == 1:
        break
    m += (m << 1) + 1
    total += 1
print(total)
