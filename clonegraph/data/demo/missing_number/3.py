acc = int(input())
for index, token in enumerate(input().split(), 1):
    acc ^= index ^ int(token)
print(acc)
