s = int(input())
h = s // 3600
m = s % 3600 // 60
print("%02d:%02d:%02d" % (h, m, s % 60))
