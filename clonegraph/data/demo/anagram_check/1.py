s = sorted(input())
t = sorted(input())
if s == t:
    print("Yes")
else:
    print("No")
