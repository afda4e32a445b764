"""What a search by vectors costs: all pairs against the bare matrix products, and a million vectors.

python -m benchmarks.search_speed                                # the full sizes: about ten minutes on two idle cores
python -m benchmarks.search_speed --exact 20000 --large 0        # one part, smaller
python -m benchmarks.search_speed --exact 0 --large 0 --run RUN  # a cold start, and one file against a saved index

The vectors are synthetic. They fall into topics, and those into tasks of very unequal size and tightness, so that
some rows have no match and others have thousands.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from clonegraph.cli import Arguments, command
from clonegraph.detection import neighbours
from clonegraph.errors import InputError

CUTOFF, LIMIT = 0.6, 10
ROWS_PER_TASK, TASKS_PER_TOPIC = 25, 100
CHECKED_ROWS = 1000
QUERIES = 20

Result = TypeVar("Result")


def clustered_vectors(count: int, size: int, dtype: str = "float32") -> np.ndarray:
    random = np.random.default_rng(1)
    spectrum = (np.arange(1, size + 1, dtype=np.float32) + 20) ** -0.5  # as in a real model, few directions dominate

    def directions(rows: int) -> np.ndarray:
        return _unit(random.standard_normal((rows, size), np.float32) * spectrum)

    tasks = max(1, count // ROWS_PER_TASK)
    topics = directions(tasks // TASKS_PER_TOPIC + 1)
    centres = _unit(0.6 * topics[random.integers(len(topics), size=tasks)] + directions(tasks))
    weights, spreads = random.lognormal(0, 1.5, tasks), random.uniform(0.4, 1.1, (tasks, 1))
    task_of = random.choice(tasks, count, p=weights / weights.sum())
    vectors = np.empty((count, size), dtype)
    for start in range(0, count, 4096):
        chosen = task_of[start : start + 4096]
        spread = (spreads[chosen] * random.lognormal(0, 0.25, (len(chosen), 1))).astype(np.float32)
        vectors[start : start + 4096] = _unit(centres[chosen] + spread * directions(len(chosen)))
    return vectors


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def timed(work: Callable[[], Result]) -> tuple[Result, float, float]:
    """The result, the seconds on the clock, and the seconds of CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


@contextmanager
def watching_memory() -> Iterator[list[int]]:
    """Samples of this process's resident memory. (`getrusage` would also count what came before.)"""
    import psutil

    process, samples, done = psutil.Process(), [], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            samples.append(process.memory_info().rss)

    samples.append(process.memory_info().rss)
    threading.Thread(target=watch, daemon=True).start()
    yield samples
    done.set()


def bare_products(vectors: np.ndarray) -> None:
    """The upper triangle in the fastest type that this CPU has, with nothing done to the result."""
    import torch

    blocks = (torch.from_numpy(vectors).bfloat16() if neighbours.has_bf16() else torch.from_numpy(vectors)).split(2048)
    operands = blocks if neighbours.has_bf16() else [block.numpy() for block in blocks]
    for at, rows in enumerate(operands):
        for columns in operands[at:]:
            rows @ columns.T


def recall(vectors: np.ndarray, found: neighbours.Neighbours, cutoff: float) -> float:
    """The share of a plain search's matches that were found, for a sample of the rows."""
    rows = np.random.default_rng(2).choice(len(vectors), min(CHECKED_ROWS, len(vectors)), replace=False)
    hits = total = 0
    for some in np.array_split(rows, 10):
        blocks = np.array_split(vectors, len(vectors) // 4096 + 1)
        scores = np.hstack([vectors[some].astype(np.float32) @ block.astype(np.float32).T for block in blocks])
        for row, values in zip(some, scores, strict=True):
            values[row] = -np.inf
            best = -np.partition(-values, LIMIT)[:LIMIT]
            best = best[best >= cutoff]
            first, last = np.searchsorted(found.pairs[:, 0], [row, row + 1])
            hits += (values[found.pairs[first:last, 1]] >= best.min(initial=np.inf) - 1e-6).sum()  # a tie is as good
            total += len(best)
    return hits / max(total, 1)


def report(vectors: np.ndarray, cutoff: float, products: tuple[float, float] | None = None) -> None:
    with watching_memory() as memory:
        found, wall, cpu = timed(lambda: neighbours.nearest(vectors, cutoff=cutoff, limit=LIMIT))
    ratios = f" = {wall / products[0]:.2f}x the products ({cpu / products[1]:.2f}x in CPU time)" if products else ""
    print(f"  Cutoff {cutoff}, {'exact' if found.exact else 'approximate'}: {wall:.1f} s, {cpu:.1f} s of CPU{ratios}")
    print(f"    {len(found.pairs):,} matches, {len(found.capped):,} rows capped", end=", ")
    print(f"recall {recall(vectors, found, cutoff):.4f} on {CHECKED_ROWS:,} rows")
    print(f"    Peak memory {max(memory) / 1e9:.2f} GB, of which the vectors are {vectors.nbytes / 1e9:.2f}")


def time_commands(run: str, index_size: int) -> None:
    """Real programs, really encoded, which takes minutes for a large index."""
    import pyarrow.parquet as pq

    from clonegraph import Detector
    from clonegraph.detection.index import Index

    if not os.environ.get("CLONEGRAPH_DATA"):
        raise InputError("set CLONEGRAPH_DATA to the folder that holds python.parquet")
    codes = pq.read_table(Path(os.environ["CLONEGRAPH_DATA"], "python.parquet"))["code"].to_pylist()
    with tempfile.TemporaryDirectory() as scratch:
        files = []
        for number, row in enumerate(np.random.default_rng(0).permutation(len(codes))[: QUERIES + index_size]):
            files.append(Path(scratch, "new" if number < QUERIES else "corpus", f"{number}.py"))
            files[-1].parent.mkdir(exist_ok=True)
            files[-1].write_text(codes[row], encoding="utf-8")
        words = [sys.executable, Path(__file__).parents[1] / "detect.py", "--run", run, *files[:2]]
        cold = [timed(lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)) for _ in range(3)]
        print(f"Two files, from a cold start: {statistics.median(each[1] for each in cold):.2f} s")

        detector, saved, queries = Detector.load(run), Path(scratch, "index"), iter(files)
        detector.index(Path(scratch, "corpus"), saved)
        index, wall, _ = timed(lambda: Index.load(saved))
        print(f"Loading an index of {len(index):,}: {wall:.2f} s")
        walls = [timed(lambda: detector.search(next(queries), index))[1] for _ in range(QUERIES)]
        print(f"Reading, encoding and looking up one file in it: {1000 * statistics.median(walls):.0f} ms")


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--exact", type=int, default=100_000, metavar="N", help="vectors whose pairs are all scored; 0 skips it")
    add("--large", type=int, default=1_000_000, metavar="N", help="vectors searched through clusters; 0 skips it")
    add("--size", type=int, default=640, help="of a vector")
    add("--run", help="also time whole commands with this run")
    add("--index_size", type=int, default=2000, metavar="N", help="programs that --run encodes into an index")
    flags = parser.parse_args(argv)

    if flags.exact:
        vectors = clustered_vectors(flags.exact, flags.size)
        kind = "bf16" if neighbours.has_bf16() else "fp32"
        _, wall, cpu = timed(lambda: bare_products(vectors))
        print(f"All pairs of {flags.exact:,} x {flags.size:,}; the {kind} products: {wall:.1f} s, {cpu:.1f} s of CPU")
        neighbours.APPROXIMATE_FROM_PAIRS = flags.exact**2
        for cutoff in (CUTOFF, 0.1):  # at the second, a large share of all pairs passes
            report(vectors, cutoff, (wall, cpu))
    if flags.large:
        print(f"Clustering and searching {flags.large:,} x {flags.size:,} in float16, as an index of that size has")
        neighbours.APPROXIMATE_FROM_PAIRS = 0  # so that a smaller trial takes the same path
        vectors = clustered_vectors(flags.large, flags.size, "float16")
        report(vectors, CUTOFF)
    if flags.run:
        time_commands(flags.run, flags.index_size)


if __name__ == "__main__":
    sys.exit(main())
