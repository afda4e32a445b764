tiles = int(input())
odd = 1
while tiles >= odd:
    tiles -= odd
    odd += 2
print(odd // 2)
