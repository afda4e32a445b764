import re

text, pattern = input(), input()
hits = re.findall("(?=" + re.escape(pattern) + ")", text)
print(len(hits))
