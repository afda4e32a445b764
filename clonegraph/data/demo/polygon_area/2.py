corners = [complex(*map(int, input().split())) for _ in range(int(input()))]
shifted = corners[1:] + corners[:1]
turning = sum(z.conjugate() * w for z, w in zip(corners, shifted))
print(abs(turning.imag) * 0.5)
