from itertools import cycle

children, beats = map(int, input().split())
alive = [True] * children
spoken = 0
for child in cycle(range(children)):
    if alive[child]:
        spoken += 1
        if spoken == children * beats:
            print(child + 1)
            break
        alive[child] = spoken % beats != 0
