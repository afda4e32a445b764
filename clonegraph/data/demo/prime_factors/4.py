def peel(value):
    while value != 1:
        least = next(k for k in range(2, value + 1) if not value % k)
        yield least
        value //= least

print(*peel(int(input())))
