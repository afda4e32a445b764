"""A worker's job: analyse snippets into flat buffers. It imports neither numpy nor pyarrow, so workers start fast."""

import gc
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, groupby
from operator import attrgetter, itemgetter
from struct import Struct, pack

from clonegraph.source.analysis import SEPARATOR, Analysis, analyse, refused
from clonegraph.source.limits import LimitError
from clonegraph.source.outlines import outline_files, outline_functions
from clonegraph.source.parsed_columns import GAPS, KEY_COLUMNS, LIST_COLUMNS, PROBLEM, STRUCTURE_COLUMNS


@dataclass
class Batch:
    text: bytes  # every token, each followed by SEPARATOR
    lists: dict[str, tuple[bytes, bytes]]  # column -> row offsets and values, as int32
    strings: dict[str, bytes]  # each followed by SEPARATOR
    numbers: dict[str, bytes]  # as int64
    files: list[tuple[str | None, int]] = field(default_factory=list)  # an outlined file's problem and hidden lines


def end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Nothing here makes cycles, and collecting among so many small objects is slow."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@_without_collecting()
def analyse_batch(snippets: Sequence[tuple[str, str]], structure: bool, layout: bool) -> Batch:
    """A snippet is its code and its language."""
    rows = []
    for code, language in snippets:
        try:
            rows.append(analyse(code, language, structure=structure, layout=layout))
        except LimitError as error:
            rows.append(refused(code, error))
    batch = _flatten(rows, LIST_COLUMNS + (GAPS,) * layout)
    if structure:
        batch.lists |= {name: _int32_lists([row.structure.get(name, []) for row in rows]) for name in STRUCTURE_COLUMNS}
    return batch


@_without_collecting()
def outline_batch(files: Sequence[tuple[str, str, int, int]], by_function: bool) -> Batch:
    """A file is its code, language, group and number."""
    if by_function:
        outlines = [outline_functions(code, language) for code, language, _, _ in files]
    else:
        groups = ([file[:2] for file in group] for _, group in groupby(files, itemgetter(2)))
        outlines = [outline for group in groups for outline in outline_files(group)]
    rows = [row for outline in outlines for row in outline.rows]
    batch = _flatten([row.analysis for row in rows], ("starts", "ends", "variables"))
    batch.lists["boilerplate"] = _int32_lists([row.boilerplate for row in rows])
    batch.numbers["file"] = _int64s([file[3] for file, each in zip(files, outlines, strict=True) for _ in each.rows])
    if by_function:
        batch.strings |= {name: _joined(list(map(attrgetter(name), rows))) for name in ("name", "code")}
        batch.numbers |= {name: _int64s(list(map(attrgetter(name), rows))) for name in ("first_line", "body")}
    batch.files = [(outline.problem, outline.hidden_lines) for outline in outlines]
    return batch


def _flatten(rows: list[Analysis], lists: Sequence[str]) -> Batch:
    return Batch(
        b"".join([row.text + SEPARATOR for row in rows if row.text]),
        {name: _int32_lists(list(map(attrgetter(name), rows))) for name in lists},
        {PROBLEM: _joined([row.problem or "" for row in rows])},
        {name: _int64s(list(map(attrgetter(name), rows))) for name in KEY_COLUMNS},
    )


def _joined(texts: list[str]) -> bytes:
    return b"".join([text.encode() + SEPARATOR for text in texts])


def _int64s(values: list[int]) -> bytes:
    return pack(f"{len(values)}q", *values)


def _int32_lists(rows: list[list[int]]) -> tuple[bytes, bytes]:
    offsets = pack(f"{len(rows) + 1}i", *accumulate(map(len, rows), initial=0))
    return offsets, b"".join([_packer(len(row))(*row) for row in rows])


@lru_cache(maxsize=4096)
def _packer(count: int) -> Callable[..., bytes]:
    return Struct(f"{count}i").pack
