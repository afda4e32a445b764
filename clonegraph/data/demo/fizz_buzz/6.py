last = int(input())
x, next_fizz, next_buzz = 0, 3, 5
while x < last:
    x += 1
    line = ""
    if x == next_fizz:
        line += "Fizz"
        next_fizz += 3
    if x == next_buzz:
        line += "Buzz"
        next_buzz += 5
    print(line or x)
