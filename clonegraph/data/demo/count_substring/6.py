line, word = input(), input()
starts = range(len(line))
for offset, letter in enumerate(word):
    starts = [s for s in starts if line.startswith(letter, s + offset)]
print(len(starts))
