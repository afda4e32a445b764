sales = input().split()
queries = [tuple(map(int, input().split())) for _ in range(int(input()))]
answers = dict.fromkeys(queries, 0)
for day, amount in enumerate(sales, start=1):
    for begin, end in answers:
        if begin <= day <= end:
            answers[begin, end] += int(amount)
print("\n".join(str(answers[query]) for query in queries))
