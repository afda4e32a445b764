import math

todo, done = [int(input())], []
while todo:
    m = todo.pop()
    if m % 2 == 0:
        u, v = 2, m // 2
    else:  # Fermat's difference of squares
        s = math.isqrt(m - 1) + 1
        while math.isqrt(s * s - m) ** 2 != s * s - m:
            s += 1
        u, v = s - math.isqrt(s * s - m), s + math.isqrt(s * s - m)
    if min(u, v) == 1:
        done.append(m)
    else:
        todo += [u, v]
print(*sorted(done))
