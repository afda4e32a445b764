A = input()
B = input()
answer = "Yes"
for x in set(A + B):
    if A.count(x) != B.count(x):
        answer = "No"
print(answer)
