from itertools import cycle

threes = cycle(["", "", "Fizz"])
fives = cycle(["", "", "", "", "Buzz"])
for number, a, b in zip(range(1, int(input()) + 1), threes, fives):
    print(a + b or number)
