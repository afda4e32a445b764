"""Analyse many snippets, in parallel when that pays, into the table that every later stage reads."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from clonegraph.source.analysis import SEPARATOR
from clonegraph.source.languages import resolve_language
from clonegraph.source.parsed_columns import TOKENS
from clonegraph.source.worker import Batch, analyse_batch, end_with, outline_batch

Job = Sequence[tuple[Any, ...]]  # snippets, each starting with its code

BATCH_CHARACTERS = 120_000
WORKER_CHARACTERS = 500_000  # less than this does not repay starting a process


class Outlines(NamedTuple):
    table: pa.Table
    problems: list[str | None]  # for each file
    hidden_lines: list[int]  # for each file: lines that a parse error keeps out of every function


def analyse_all(
    codes: Sequence[str],
    languages: Sequence[str],
    *,
    workers: int | None = None,
    structure: bool = False,
    layout: bool = False,
) -> pa.Table:
    """A row for each snippet, in order. A snippet past a limit gets no tokens, and its cause in `problem`."""
    snippets = list(zip(codes, _resolved(languages), strict=True))
    jobs = [snippets[start:end] for start, end in pairwise(_cuts(snippets, range(len(snippets))))]
    batches = _run(partial(analyse_batch, structure=structure, layout=layout), jobs, workers)
    return in_one_piece(pa.Table.from_batches(list(map(_to_arrow, batches))))


def outline_all(
    codes: Sequence[str],
    languages: Sequence[str],
    *,
    workers: int | None = None,
    by_function: bool = False,
    groups: Sequence[int] | None = None,
) -> Outlines:
    """A row for each file or function, in order, without data flow. The files of a group share their own names."""
    numbers = range(len(codes))
    groups = numbers if groups is None or by_function else groups
    files = sorted(zip(codes, _resolved(languages), groups, numbers, strict=True), key=itemgetter(2))
    jobs = [files[start:end] for start, end in pairwise(_cuts(files, sorted(groups)))]
    batches, outcomes = [], []
    for batch in _run(partial(outline_batch, by_function=by_function), jobs, workers):
        batches.append(_to_arrow(batch))
        outcomes += batch.files
    table, order = in_one_piece(pa.Table.from_batches(batches)), sorted(numbers, key=lambda place: files[place][3])
    if order != list(numbers):
        table = table.take(_integers(np.array(order, np.int32).tobytes()))
    return Outlines(table, [outcomes[place][0] for place in order], [outcomes[place][1] for place in order])


def in_one_piece(table: pa.Table) -> pa.Table:
    """So that taking rows is fast. Arrow's own allocator asks for huge pages, which are slow to get in a VM."""
    return table.combine_chunks(pa.system_memory_pool())


def _resolved(languages: Sequence[str]) -> list[str]:
    resolved = {name: resolve_language(name) for name in set(languages)}
    return [resolved[name] for name in languages]


def _cuts(snippets: Job, groups: Sequence[int]) -> list[int]:
    cuts, size = [0], 0
    for index, snippet in enumerate(snippets):
        if size >= BATCH_CHARACTERS and groups[index] != groups[index - 1]:
            cuts.append(index)
            size = 0
        size += len(snippet[0])
    return [*cuts, len(snippets)]


def _run(work: Callable[[Job], Batch], jobs: Sequence[Job], workers: int | None) -> Iterator[Batch]:
    useful_workers = sum(len(snippet[0]) for job in jobs for snippet in job) // WORKER_CHARACTERS
    if useful_workers < 2:
        yield from map(work, jobs)
        return
    from tqdm import tqdm

    with tqdm(total=sum(map(len, jobs)), desc="parsing", unit=" snippets", leave=False, disable=None) as bar:
        for batch, job in zip(_in_workers(work, jobs, workers, useful_workers), jobs, strict=True):
            yield batch
            bar.update(len(job))


def _in_workers(work: Callable[[Job], Batch], jobs: Sequence[Job], workers: int | None, most: int) -> Iterator[Batch]:
    # loky starts fresh interpreters without importing `__main__`: safe beside CUDA's threads, and in unguarded scripts.
    import loky

    workers = min(workers or loky.cpu_count(), most, len(jobs))
    if workers < 2:
        yield from map(work, jobs)
        return
    pool = loky.ProcessPoolExecutor(workers, initializer=end_with, initargs=(os.getpid(),))
    try:
        for future in [pool.submit(work, job) for job in jobs]:
            yield future.result()
    except loky.BrokenProcessPool:
        raise ChildProcessError("a parsing process was killed, perhaps because memory ran out") from None
    finally:
        pool.shutdown(kill_workers=True)


def _to_arrow(batch: Batch) -> pa.RecordBatch:
    """Built from buffers alone: `pa.array` would import pandas, which takes longer than parsing a thousand files."""
    columns = {TOKENS: pa.ListArray.from_arrays(_integers(batch.lists["starts"][0]), _strings(batch.text))}
    for name, (offsets, values) in batch.lists.items():
        columns[name] = pa.ListArray.from_arrays(_integers(offsets), _integers(values))
    columns |= {name: _strings(joined) for name, joined in batch.strings.items()}
    columns |= {name: _integers(numbers, pa.int64()) for name, numbers in batch.numbers.items()}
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
