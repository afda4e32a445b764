def main():
    state = 0  # the open brackets, as digits in base 3
    for symbol in input():
        closing, kind = divmod("([)]".index(symbol), 2)
        if not closing:
            state = state * 3 + kind + 1
        elif state % 3 == kind + 1:
            state //= 3
        else:
            return "No"
    return "Yes" if state == 0 else "No"

print(main())
