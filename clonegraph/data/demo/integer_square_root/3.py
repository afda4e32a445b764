def newton(target, guess):
    if guess * guess <= target:
        return guess
    return newton(target, (guess + target // guess) // 2)

x = int(input())
print(newton(x, x))
