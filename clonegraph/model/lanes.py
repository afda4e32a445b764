"""On a CPU, whole passes run side by side, each on its own cores.

Splitting every small operation across the cores is slower, and stalls at each one when another program is busy.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import Any, TypeVar

import torch
from torch import Tensor

MOST_LANES = 8  # each holds a copy of the gradients

Gradients = tuple[Tensor | None, ...]
Item = TypeVar("Item")
Result = TypeVar("Result")


def lane_count() -> int:
    threads = torch.get_num_threads()
    return max(count for count in range(1, MOST_LANES + 1) if threads % count == 0)


@cache
def _pool(lanes: int, threads: int) -> ThreadPoolExecutor:
    pool, everyone = ThreadPoolExecutor(lanes), threading.Barrier(lanes)

    def start(_: int) -> None:
        torch.get_num_threads()  # a thread takes the default on first use, which would undo the next line
        torch.set_num_threads(threads // lanes)
        everyone.wait()

    list(pool.map(start, range(lanes)))
    torch.set_num_threads(threads)  # the lanes also changed the default
    return pool


def in_lanes(work: Callable[[Item], Result], items: Iterable[Item], lanes: int) -> Iterator[Result]:
    """`map`, on up to `lanes` threads. Gradient mode and autocast belong to a thread, so `work` must set its own."""
    return map(work, items) if lanes == 1 else _pool(lanes, torch.get_num_threads()).map(work, items)


def differentiable_in_lanes(jobs: Sequence[Callable[[], Tensor]], parameters: Sequence[Tensor], lanes: int) -> Tensor:
    """The jobs' results end to end, with the backward pass in lanes too."""
    if lanes == 1:
        return torch.cat([job() for job in jobs])
    return _Lanes.apply(jobs, lanes, *parameters)


class _Lanes(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, jobs: Sequence[Callable[[], Tensor]], lanes: int, *parameters: Tensor) -> Tensor:
        ctx.results = list(in_lanes(lambda job: job(), jobs, lanes))
        ctx.lanes, ctx.parameters = lanes, parameters
        return torch.cat(ctx.results)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        def differentiate(lane: int) -> Gradients:
            # Last first, to free what was kept before anything is computed again.
            own = list(zip(ctx.results, incoming, strict=True))[lane :: ctx.lanes][::-1]
            return reduce(
                _add, (torch.autograd.grad(out, ctx.parameters, above, allow_unused=True) for out, above in own)
            )

        incoming = gradient.split([len(result) for result in ctx.results])
        # Every sum has a fixed order, so the result does not depend on which thread ran what, or when.
        return None, None, *reduce(_add, in_lanes(differentiate, range(min(ctx.lanes, len(incoming))), ctx.lanes))


def _add(total: Gradients, more: Gradients) -> Gradients:
    """Every pass uses the same parameters, so the same ones have no gradient."""
    return tuple(None if one is None else one.add_(other) for one, other in zip(total, more, strict=True))  # type: ignore[arg-type]
