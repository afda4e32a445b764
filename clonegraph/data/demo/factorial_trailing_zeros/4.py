def base_five_sum(x):
    return 0 if x == 0 else x % 5 + base_five_sum(x // 5)

value = int(input())
print((value - base_five_sum(value)) // 4)
