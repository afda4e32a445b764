N = int(input())
out = list(map(str, range(N + 1)))
for step, text in ((3, "Fizz"), (5, "Buzz"), (15, "FizzBuzz")):
    out[::step] = [text] * (N // step + 1)
print("\n".join(out[1:]))
