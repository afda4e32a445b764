rest = int(input())
fields = []
for _ in range(3):
    rest, part = divmod(rest, 60)
    fields.insert(0, str(part).zfill(2))
print(":".join(fields))
