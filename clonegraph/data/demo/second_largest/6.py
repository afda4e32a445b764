def podium(values):
    if len(values) == 1:
        return values
    mid = len(values) // 2
    finalists = podium(values[:mid]) + podium(values[mid:])
    return sorted(set(finalists), reverse=True)[:2]

print(podium([*map(int, input().split())])[1])
