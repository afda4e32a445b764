"""Cut text into the chunks inside which BPE may learn merges."""

import random
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from clonegraph.errors import InputError

Boundary = Literal["none", "ascii", "unicode", "nul"]

_SEPARATOR_RUNS = {"ascii": r"([ \t\n\r\v\f]+)", "unicode": r"(\s+)", "nul": r"(\x00+)"}


def cut(pieces: Iterable[str], boundary: Boundary, split_probability: float, rng: random.Random) -> Iterator[str]:
    """Yield non-empty chunks that join back to the text, which may arrive in pieces of any size.

    A run of separators between two words is a boundary, kept with chance `split_probability`. A kept run is a chunk
    of its own; any other joins its neighbours into one chunk. Runs at the ends of the text have nothing to join, so
    they are always kept. Boundary "none", or a probability of 0, leaves the whole text as one chunk.
    """
    if boundary != "none" and boundary not in _SEPARATOR_RUNS:
        raise InputError(f"split_boundary must be none, {', '.join(_SEPARATOR_RUNS)}, not {boundary!r}")
    if not 0 <= split_probability <= 1:
        raise InputError(f"split_probability must be between 0 and 1, not {split_probability}")
    if boundary == "none" or split_probability == 0:
        if text := "".join(pieces):
            yield text
        return

    separator_run = re.compile(_SEPARATOR_RUNS[boundary])
    chunk: list[str] = []
    gap = ""  # the separators after `chunk`: undecided until a word follows, since the next piece may extend them
    for piece in pieces:
        for index, part in enumerate(separator_run.split(piece)):  # word, run, word, ...
            if index % 2:
                gap += part
            elif part:
                if gap and chunk and rng.random() >= split_probability:
                    chunk.append(gap)
                elif gap:
                    if chunk:
                        yield "".join(chunk)
                    yield gap
                    chunk = []
                gap = ""
                chunk.append(part)
    if chunk:
        yield "".join(chunk)
    if gap:
        yield gap
