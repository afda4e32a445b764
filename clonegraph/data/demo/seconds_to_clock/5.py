seconds = int(input())
hours = minutes = 0
while seconds >= 60:
    seconds -= 60
    minutes += 1
    if minutes == 60:
        hours, minutes = hours + 1, 0
print(f"{hours:02}:{minutes:02}:{seconds:02}")
