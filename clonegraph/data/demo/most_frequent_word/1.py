from collections import Counter

counts = Counter(input().split())
top = max(counts.values())
print(min(word for word, c in counts.items() if c == top))
