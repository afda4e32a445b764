N = int(input())
fives = 0
for multiple in range(5, N + 1, 5):
    while multiple % 5 == 0:
        fives += 1
        multiple //= 5
print(fives)
