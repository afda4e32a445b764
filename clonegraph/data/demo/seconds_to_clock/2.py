import time

elapsed = int(input())
moment = time.gmtime(elapsed)
print(time.strftime("%H:%M:%S", moment))
