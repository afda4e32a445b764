text = input()
out, previous, streak = "", text[0], 0
for letter in text:
    if letter != previous:
        out += previous + str(streak)
        previous, streak = letter, 0
    streak += 1
print(out + previous + str(streak))
