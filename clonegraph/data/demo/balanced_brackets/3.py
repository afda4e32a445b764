import re

text, removed = input(), 1
while removed:
    text, removed = re.subn(r"\(\)|\[\]", "", text)
print("Yes" if len(text) == 0 else "No")
