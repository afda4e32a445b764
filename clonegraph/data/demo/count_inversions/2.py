def merge_sort(xs):
    if len(xs) < 2:
        return xs, 0
    left, p = merge_sort(xs[:len(xs) // 2])
    right, q = merge_sort(xs[len(xs) // 2:])
    out, crossed = [], p + q
    while left and right:
        if left[0] <= right[0]:
            out.append(left.pop(0))
        else:
            out.append(right.pop(0))
            crossed += len(left)
    return out + left + right, crossed

input()
print(merge_sort([int(t) for t in input().split()])[1])
