product, zeros = 1, 0
for factor in range(2, int(input()) + 1):
    product *= factor
    while not product % 10:
        product //= 10
        zeros += 1
print(zeros)
