def at_most(values, bound):
    lo, hi, pairs = 0, len(values) - 1, 0
    while lo < hi:
        if values[lo] + values[hi] <= bound:
            pairs += hi - lo
            lo += 1
        else:
            hi -= 1
    return pairs

goal = int(input())
data = sorted(map(int, input().split()))
print(at_most(data, goal) - at_most(data, goal - 1))
