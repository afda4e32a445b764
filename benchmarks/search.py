"""What detect.py costs: a cold start, a query against a saved index, and the memory of a large search.

python -m benchmarks.search --run RUN

The snippets are those of python.parquet. Only a sample is encoded: the other vectors are noisy repeats of the
sample's, which costs a search the same, and gives every snippet its full count of matches.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from clonegraph.cli import Arguments, command
from clonegraph.errors import InputError

if TYPE_CHECKING:
    from clonegraph.detection.index import Index

SAMPLE = 300
REPEATS = 20


def write_sample(table: Path, folder: Path) -> list[Path]:
    import pyarrow.parquet as pq

    source = pq.ParquetFile(table)
    batches = source.iter_batches(source.metadata.num_rows // SAMPLE, columns=["code"])
    files = [folder / f"{number}.py" for number in range(SAMPLE)]
    for file, batch in zip(files, batches, strict=False):
        file.write_text(batch["code"][0].as_py(), encoding="utf-8")
    return files


def peak_gigabytes(words: list[str | Path]) -> float:
    """Run a command and watch its resident memory. (`getrusage` would credit a child with its parent's peak.)"""
    import psutil

    process, peak = psutil.Popen(words, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return peak / 1e9


def stand_in_index(sample: Index, size: int) -> Index:
    import numpy as np

    rng = np.random.default_rng(0)
    vectors = np.empty((size, sample.vectors.shape[1]), np.float32)
    lengths = np.linalg.norm(sample.vectors, axis=1, keepdims=True)
    for start in range(0, size, len(sample)):
        noisy = sample.vectors * (1 + 0.1 * rng.standard_normal(sample.vectors.shape, np.float32))
        vectors[start : start + len(sample)] = (noisy * lengths / np.linalg.norm(noisy, axis=1)[:, None])[
            : size - start
        ]
    snippets, profiles = [], []
    for row in range(size):
        snippet, profile = sample.snippets[row % len(sample)], sample.profiles[row % len(sample)]
        snippets.append(replace(snippet, code=f"{snippet.code}# {row}", path=f"{row}.py", origin=str(row)))
        profiles.append(replace(profile, copy_key=row, renamed_key=row, signature=profile.signature.copy()))
    return replace(sample, snippets=snippets, profiles=profiles, vectors=vectors)


def timed(work: Callable[[], object], repeats: int) -> str:
    """The median wall and CPU time, child processes included."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time() + sum(os.times()[2:4])
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() + sum(os.times()[2:4]) - cpu)
    return f"{statistics.median(walls):8.3f} s  ({statistics.median(cpus):.3f} s of CPU)"


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--run", help="default: the newest finished run under runs/")
    parser.add_argument("--index_size", type=int, default=40_000)
    parser.add_argument("--search_size", type=int, default=100_000, help="every one is compared with every other")
    flags = parser.parse_args(argv)
    if not os.environ.get("CLONEGRAPH_DATA"):
        raise InputError("set CLONEGRAPH_DATA to the folder that holds python.parquet")

    from clonegraph import Detector
    from clonegraph.detection.index import Index

    detector = Detector.load(flags.run)
    with tempfile.TemporaryDirectory() as scratch:
        files = write_sample(Path(os.environ["CLONEGRAPH_DATA"], "python.parquet"), Path(scratch))
        script = Path(__file__).parents[1] / "detect.py"
        detect: list[str | Path] = [sys.executable, script, "--run", detector.run.folder]
        cold = timed(lambda: subprocess.run([*detect, *files[:2]], check=True, capture_output=True), 3)
        print("Two files, cold start:", cold)

        sample, saved, large = detector.index(scratch), Path(scratch, "index"), Path(scratch, "large")
        stand_in_index(sample, flags.index_size).save(saved)
        print(f"Load an index of {flags.index_size:,}:", timed(lambda: Index.load(saved), 1))
        index, queries = Index.load(saved), iter(files)
        print("Read, encode and look up one file:", timed(lambda: detector.search(next(queries), index), REPEATS))

        stand_in_index(sample, flags.search_size).save(large)
        peaks = []
        cost = timed(lambda: peaks.append(peak_gigabytes([*detect, large])), 1)
        print(f"Search a saved index of {flags.search_size:,} x {sample.vectors.shape[1]:,} against itself:", cost)
        print(f"Peak memory of that command, with the model: {peaks[0]:.2f} GB")


if __name__ == "__main__":
    sys.exit(main())
