need = int(input())
pile = [int(w) for w in input().split()]
matches = 0
while pile:
    top = pile.pop()
    matches += pile.count(need - top)
print(matches)
