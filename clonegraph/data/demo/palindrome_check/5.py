S = input()
half = len(S) // 2
stack = list(S[:half])
for ch in S[len(S) - half:]:
    if stack.pop() != ch:
        print("No")
        break
else:
    print("Yes")
