from collections import deque

letters = deque(input())
verdict = "Yes"
while len(letters) > 1:
    if letters.popleft() != letters.pop():
        verdict = "No"
print(verdict)
