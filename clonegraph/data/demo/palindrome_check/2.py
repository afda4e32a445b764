word = input().strip()
left, right = 0, len(word) - 1
while left < right and word[left] == word[right]:
    left += 1
    right -= 1
print("Yes" if left >= right else "No")
