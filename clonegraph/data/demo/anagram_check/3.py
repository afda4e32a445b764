balance = [0] * 26
for sign in (1, -1):
    for ch in input():
        balance[ord(ch) - ord("a")] += sign
print("No" if any(balance) else "Yes")
