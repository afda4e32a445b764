votes = input().split()
while votes:
    survivors = set(votes)
    for candidate in survivors:
        votes.remove(candidate)
print(min(survivors))
