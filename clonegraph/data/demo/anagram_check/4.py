def same_letters(word, other):
    tiles = list(other)
    for letter in word:
        if letter not in tiles:
            return False
        tiles.remove(letter)
    return not tiles

print("Yes" if same_letters(input(), input()) else "No")
