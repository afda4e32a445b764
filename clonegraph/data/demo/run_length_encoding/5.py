S = input()
cuts = [0] + [i for i in range(1, len(S)) if S[i] != S[i - 1]] + [len(S)]
for begin, end in zip(cuts, cuts[1:]):
    print(S[begin], end - begin, sep="", end="")
print()
