T = input()
P = input()
joined = P + "\n" + T
border = [0] * len(joined)
for i in range(1, len(joined)):
    k = border[i - 1]
    while k and joined[i] != joined[k]:
        k = border[k - 1]
    border[i] = k + (joined[i] == joined[k])
print(border.count(len(P)))
