words = input().split()
words.sort()
winner = max(words, key=words.count)
print(winner)
