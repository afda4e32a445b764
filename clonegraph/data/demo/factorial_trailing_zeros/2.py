from math import factorial

digits = str(factorial(int(input())))
print(len(digits) - len(digits.rstrip("0")))
