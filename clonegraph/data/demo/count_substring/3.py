haystack = input()
needle = input()
found = 0
at = haystack.find(needle)
while at != -1:
    found += 1
    at = haystack.find(needle, at + 1)
print(found)
