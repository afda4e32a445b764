highest = ans = 0
for ch in reversed(input()):
    rank = "IVXLCDM".index(ch)
    amount = 10 ** (rank // 2) * 5 ** (rank % 2)
    ans += amount if rank >= highest else -amount
    highest = max(highest, rank)
print(ans)
