from datetime import datetime, timedelta

midnight = datetime(2000, 1, 1)
now = midnight + timedelta(seconds=int(input()))
print(now.time().isoformat())
