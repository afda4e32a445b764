from fractions import Fraction

top, bottom = map(int, input().split())
reduced = Fraction(top, bottom)
print(top // reduced.numerator)
