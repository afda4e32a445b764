number, digits, divisor = input().split()
value = 1
for digit in digits:
    value = value ** 10 * int(number) ** int(digit)
    value %= int(divisor)
print(value)
