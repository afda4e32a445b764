def play(turn):
    if turn == 0:
        return
    play(turn - 1)
    said = "Fizz" * (not turn % 3) + "Buzz" * (not turn % 5)
    print(said if said else turn)

play(int(input()))
