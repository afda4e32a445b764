n = int(input())
expected = n * (n + 1) // 2
actual = sum(map(int, input().split()))
print(expected - actual)
