"""Clocks, and the lines that the benchmarks print."""

import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best of `repeats` runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show(stage: str, ours: str, *others: tuple[str, str, float]) -> None:
    """Each of `others` is a name, its figure, and the ratio."""
    print(
        f"{stage}: {ours}" + "".join(f" | {name} {figure}, {ratio:.2f}x" for name, figure, ratio in others), flush=True
    )
