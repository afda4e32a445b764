import sys
from collections import Counter

wanted, *cards = map(int, sys.stdin.read().split())
freq = Counter(cards)
ordered = sum(times * (freq[wanted - card] - (2 * card == wanted)) for card, times in freq.items())
print(ordered // 2)
