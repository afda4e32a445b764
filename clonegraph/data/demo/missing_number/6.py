total = int(input())
slots = [int(s) for s in input().split()] + [0]
for i in range(total):
    while slots[i] and slots[i] != i + 1:
        j = slots[i] - 1
        slots[i], slots[j] = slots[j], slots[i]
print(slots.index(0) + 1)
