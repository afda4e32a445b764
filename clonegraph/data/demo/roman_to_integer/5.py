import re

PIECES = dict(CM=900, CD=400, XC=90, XL=40, IX=9, IV=4, M=1000, D=500, C=100, L=50, X=10, V=5, I=1)
tokens = re.findall("|".join(PIECES), input())
print(sum(PIECES[t] for t in tokens))
