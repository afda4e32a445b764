a, b = map(int, input().split())
result = 1
for k in range(1, b):
    result = result * (a - 1 + k) // k
print(result)
