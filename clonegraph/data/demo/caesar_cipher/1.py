k = int(input())
s = input()
ans = ""
for c in s:
    ans += chr((ord(c) - 97 + k) % 26 + 97)
print(ans)
