m, q = map(int, input().split())
ticket = m * q
while ticket > m:
    ticket = ticket - m + (ticket - m - 1) // (q - 1) if q > 1 else m
print(ticket)
