def read(text):
    for symbol, worth in zip("MDCLXVI", (1000, 500, 100, 50, 10, 5, 1)):
        before, found, after = text.partition(symbol)
        if found:
            return worth - read(before) + read(after)
    return 0

print(read(input()))
