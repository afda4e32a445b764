"""Analyse many snippets, in parallel when that pays, into the table that every later stage reads."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from clonegraph.source.analysis import SEPARATOR
from clonegraph.source.languages import resolve_language
from clonegraph.source.parsed_columns import PROBLEM, TOKENS
from clonegraph.source.worker import Batch, analyse_batch, end_with

BATCH_CHARACTERS = 120_000
WORKER_CHARACTERS = 500_000  # less than this does not repay starting a process


def analyse_all(
    codes: Sequence[str],
    languages: Sequence[str],
    *,
    workers: int | None = None,
    structure: bool = False,
    layout: bool = False,
) -> pa.Table:
    """A row for each snippet, in order. A snippet past a limit gets no tokens, and its cause in `problem`."""
    if len(codes) != len(languages):
        raise ValueError(f"{len(codes)} snippets but {len(languages)} languages")
    resolved = {name: resolve_language(name) for name in set(languages)}
    codes, languages = list(codes), [resolved[name] for name in languages]
    jobs = [(codes[start:end], languages[start:end], structure, layout) for start, end in pairwise(_cuts(codes))]
    useful_workers = sum(map(len, codes)) // WORKER_CHARACTERS
    if useful_workers < 2:
        batches = [_to_arrow(analyse_batch(*job)) for job in jobs]
    else:
        from tqdm import tqdm

        batches = []
        with tqdm(total=len(codes), desc="parsing", unit=" snippets", leave=False, disable=None) as bar:
            for batch in _run(jobs, workers, useful_workers):
                batches.append(_to_arrow(batch))
                bar.update(len(batch.problems))
    return in_one_piece(pa.Table.from_batches(batches))


def in_one_piece(table: pa.Table) -> pa.Table:
    """So that taking rows is fast. Arrow's own allocator asks for huge pages, which are slow to get in a VM."""
    return table.combine_chunks(pa.system_memory_pool())


def _cuts(codes: Sequence[str]) -> list[int]:
    cuts, size = [0], 0
    for index, code in enumerate(codes):
        if size >= BATCH_CHARACTERS:
            cuts.append(index)
            size = 0
        size += len(code)
    return [*cuts, len(codes)]


def _run(jobs: list[tuple[list[str], list[str], bool, bool]], workers: int | None, most: int) -> Iterator[Batch]:
    # loky starts fresh interpreters without importing `__main__`: safe beside CUDA's threads, and in unguarded scripts.
    import loky

    workers = min(workers or loky.cpu_count(), most, len(jobs))
    if workers < 2:
        yield from (analyse_batch(*job) for job in jobs)
        return
    pool = loky.ProcessPoolExecutor(workers, initializer=end_with, initargs=(os.getpid(),))
    try:
        for future in [pool.submit(analyse_batch, *job) for job in jobs]:
            yield future.result()
    except loky.BrokenProcessPool:
        raise ChildProcessError("a parsing process was killed, perhaps for lack of memory; try fewer workers") from None
    finally:
        pool.shutdown(kill_workers=True)


def _to_arrow(batch: Batch) -> pa.RecordBatch:
    """Built from buffers alone: `pa.array` would import pandas, which takes longer than parsing a thousand files."""
    columns = {TOKENS: pa.ListArray.from_arrays(_integers(batch.lists["starts"][0]), _strings(batch.text))}
    for name, (offsets, values) in batch.lists.items():
        columns[name] = pa.ListArray.from_arrays(_integers(offsets), _integers(values))
    columns[PROBLEM] = _strings(b"".join((problem or "").encode() + SEPARATOR for problem in batch.problems))
    columns |= {name: _integers(keys, pa.int64()) for name, keys in batch.keys.items()}
    return pa.record_batch(columns)


def _strings(joined: bytes) -> pa.Array:
    """Split at each SEPARATOR. An empty string becomes null."""
    ends = np.flatnonzero(np.frombuffer(joined, np.uint8) == SEPARATOR[0])
    offsets = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
    text, valid = joined.translate(None, SEPARATOR), np.packbits(np.diff(offsets) > 0, bitorder="little")
    return pa.StringArray.from_buffers(len(ends), *map(pa.py_buffer, (offsets, text, valid)))


def _integers(data: bytes, kind: pa.DataType | None = None) -> pa.Array:
    kind = kind or pa.int32()
    return pa.Array.from_buffers(kind, len(data) // kind.byte_width, [None, pa.py_buffer(data)])
