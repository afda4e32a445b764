numeral = input()
rules = "CM=DCCCC CD=CCCC XC=LXXXX XL=XXXX IX=VIIII IV=IIII M=DD D=CCCCC C=LL L=XXXXX X=VV V=IIIII"
for rule in rules.split():
    numeral = numeral.replace(*rule.split("="))
print(len(numeral))
