"""A worker's job: analyse snippets into flat buffers. It imports neither numpy nor pyarrow, so workers start fast."""

import gc
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from operator import attrgetter
from struct import Struct, pack

from clonegraph.source.analysis import SEPARATOR, Analysis, analyse, key
from clonegraph.source.limits import LimitError
from clonegraph.source.parsed_columns import GAPS, KEY_COLUMNS, LIST_COLUMNS, STRUCTURE_COLUMNS
from clonegraph.source.syntax import to_bytes


@dataclass
class Batch:
    text: bytes  # every token, each followed by SEPARATOR
    lists: dict[str, tuple[bytes, bytes]]  # column -> row offsets and values, as int32
    keys: dict[str, bytes]  # as int64
    problems: list[str | None]


def end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()


def analyse_batch(codes: Sequence[str], languages: Sequence[str], structure: bool, layout: bool) -> Batch:
    collecting = gc.isenabled()
    gc.disable()  # nothing here makes cycles, and collecting among so many small objects is slow
    try:
        rows = [_analyse_or_record(*snippet, structure, layout) for snippet in zip(codes, languages, strict=True)]
        return _flatten(rows, structure, layout)
    finally:
        if collecting:
            gc.enable()


def _analyse_or_record(code: str, language: str, structure: bool, layout: bool) -> Analysis:
    try:
        return analyse(code, language, structure=structure, layout=layout)
    except LimitError as error:
        # Keyed by its text, so that refused snippets are not all copies of one another.
        text_key = key(to_bytes(code))
        return Analysis(problem=error.cause, copy_key=text_key, renamed_key=text_key)


def _flatten(rows: list[Analysis], structure: bool, layout: bool) -> Batch:
    lists = {name: _int32_lists(list(map(attrgetter(name), rows))) for name in LIST_COLUMNS + (GAPS,) * layout}
    if structure:
        lists |= {name: _int32_lists([row.structure.get(name, []) for row in rows]) for name in STRUCTURE_COLUMNS}
    return Batch(
        b"".join([row.text + SEPARATOR for row in rows if row.text]),
        lists,
        {name: pack(f"{len(rows)}q", *map(attrgetter(name), rows)) for name in KEY_COLUMNS},
        [row.problem for row in rows],
    )


def _int32_lists(rows: list[list[int]]) -> tuple[bytes, bytes]:
    offsets = pack(f"{len(rows) + 1}i", *accumulate(map(len, rows), initial=0))
    return offsets, b"".join([_packer(len(row))(*row) for row in rows])


@lru_cache(maxsize=4096)
def _packer(count: int) -> Callable[..., bytes]:
    return Struct(f"{count}i").pack
