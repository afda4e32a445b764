import re

def shorten(match):
    return f"{match.group(1)}{len(match.group(0))}"

print(re.sub(r"(.)\1*", shorten, input()))
