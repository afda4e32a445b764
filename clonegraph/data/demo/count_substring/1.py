s = input()
p = input()
cnt = 0
for i in range(len(s) - len(p) + 1):
    if s[i:i + len(p)] == p:
        cnt += 1
print(cnt)
