from itertools import groupby
from operator import itemgetter

tagged = sorted((value, place) for place, value in enumerate(input().split()))
firsts = [next(group) for _, group in groupby(tagged, itemgetter(0))]
print(*(value for value, _ in sorted(firsts, key=itemgetter(1))))
