n = int(input())
jobs = [tuple(map(int, input().split())) for _ in range(n)]
jobs.sort(key=lambda job: job[1])
count, free_at = 0, 0
for start, end in jobs:
    if start >= free_at:
        count += 1
        free_at = end
print(count)
