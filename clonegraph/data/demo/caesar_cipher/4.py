def following(letter):
    return "a" if letter == "z" else chr(ord(letter) + 1)

turns = int(input())
message = list(input())
for _ in range(turns):
    message = [following(m) for m in message]
print(*message, sep="")
