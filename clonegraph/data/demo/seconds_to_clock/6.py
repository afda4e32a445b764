from itertools import islice, product

two = ["{:02d}".format(k) for k in range(60)]
ticks = product(two[:24], two, two)
print(*next(islice(ticks, int(input()), None)), sep=":")
