"""A worker's job: analyse snippets into flat buffers in Arrow's layout. It imports neither numpy nor pyarrow."""

import gc
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from clonegraph.source.analysis import Analysis, analyse, key
from clonegraph.source.columns import KEY_COLUMNS, LIST_COLUMNS, STRUCTURE_COLUMNS
from clonegraph.source.limits import LimitError
from clonegraph.source.syntax import to_bytes


@dataclass
class Batch:
    text: bytearray  # all tokens, end to end
    token_offsets: array  # into `text`
    lists: dict[str, tuple[array, array]]  # column -> row offsets, values
    keys: dict[str, array]
    problems: list[str | None]


def analyse_batch(codes: Sequence[str], languages: Sequence[str], structure: bool) -> Batch:
    names = LIST_COLUMNS + (STRUCTURE_COLUMNS if structure else ())
    lists = {name: (array("i", [0]), array("i")) for name in names}
    batch = Batch(bytearray(), array("i", [0]), lists, {name: array("q") for name in KEY_COLUMNS}, [])
    collecting = gc.isenabled()
    gc.disable()  # nothing here makes cycles, and collecting among so many small objects is slow
    try:
        for code, language in zip(codes, languages, strict=True):
            _append(batch, _analyse_or_record(code, language, structure))
    finally:
        if collecting:
            gc.enable()
    return batch


def _analyse_or_record(code: str, language: str, structure: bool) -> Analysis:
    try:
        return analyse(code, language, structure=structure)
    except LimitError as error:
        # Keyed by its text, so that refused snippets are not all copies of one another.
        text_key = key(to_bytes(code))
        return Analysis(problem=error.cause, copy_key=text_key, renamed_key=text_key)


def _append(batch: Batch, analysis: Analysis) -> None:
    batch.token_offsets.fromlist(list(accumulate(map(len, analysis.texts), initial=batch.token_offsets.pop())))
    batch.text += b"".join(analysis.texts)
    for name, (offsets, values) in batch.lists.items():
        values.fromlist(getattr(analysis, name) if name in LIST_COLUMNS else analysis.structure.get(name, []))
        offsets.append(len(values))
    for name, keys in batch.keys.items():
        keys.append(getattr(analysis, name))
    batch.problems.append(analysis.problem)
