from functools import reduce

def step(state, symbol):
    match symbol, state:
        case "+", (q, (p, below)):
            return p + q, below
        case "-", (q, (p, below)):
            return p - q, below
        case "*", (q, (p, below)):
            return p * q, below
    return int(symbol), state

print(reduce(step, input().split(), None)[0])
