"""From files to the snippets that are compared: whole files or functions, less the starter code."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from clonegraph.detection import overlap
from clonegraph.detection.files import Skipped, Snippet, read_files
from clonegraph.detection.substance import why_not_a_program
from clonegraph.source.functions import find_functions
from clonegraph.source.limits import LimitError
from clonegraph.source.parsing import analyse_all

Unit = Literal["file", "function"]

MIN_TOKENS = {"file": 0, "function": 40}  # shorter bodies are accessors and stubs, which all look alike
STARTER_RUN = 10  # tokens in a row that must equal the starter's; shorter runs are idioms that anyone writes
ONLY_STARTER = "only starter code"


@dataclass(frozen=True)
class Scope:
    """What counts as a snippet. Both sides of a comparison need the same one, so an index keeps its own."""

    by: Unit = "file"
    min_tokens: int = 0
    starter: tuple[int, ...] = ()
    """Sorted hashes of the starter code's token runs."""


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """All that is known of a snippet's text. Equal texts share one."""

    key: bytes
    tokens: int
    copy_key: int
    renamed_key: int
    signature: np.ndarray
    """What `overlap.overlap` compares."""
    problem: str | None = None
    """Why the model's opinion of it would mean nothing."""


def key_of(snippet: Snippet) -> bytes:
    return hashlib.blake2b(f"{snippet.language}\0{snippet.code}".encode(errors="replace"), digest_size=16).digest()


def split_functions(files: Sequence[Snippet], skipped: Skipped) -> list[Snippet]:
    functions: list[Snippet] = []
    for file in files:
        try:
            found = find_functions(file.code, file.language)
        except LimitError as error:
            skipped[error.cause.replace("_", " ")].append(file.path)
            continue
        if not found:
            skipped["without functions"].append(file.path)
        functions += (replace(file, code=each.code, name=each.name, first_line=each.first_line) for each in found)
    return functions


def read_starter(paths: Sequence[str | Path], language: str | None = None) -> tuple[int, ...]:
    """The token runs of starter code. A function is also read alone, where fewer of its names are its own."""
    files = [file for path in paths for file in read_files(Path(path), Skipped(), language)]
    if not files:
        return ()
    runs = [overlap.run_hashes(text.ids, STARTER_RUN) for text in tokenise(files + split_functions(files, Skipped()))]
    return tuple(np.unique(np.concatenate(runs)).tolist())


class Tokenised:
    """A snippet's tokens, and which of them are its author's own rather than starter code."""

    def __init__(self, snippet: Snippet, row: dict, starter: np.ndarray) -> None:
        self.snippet, self.row = snippet, row
        self.source = snippet.code.encode(errors="replace")
        self.ids = overlap.token_ids(row["tokens"], row["variables"])
        self.own = ~overlap.covered(self.ids, starter, STARTER_RUN)
        newlines = np.flatnonzero(np.frombuffer(self.source, np.uint8) == ord("\n"))
        self.first_lines, self.last_lines = np.searchsorted(newlines, [row["starts"], row["ends"]])

    def profile(self) -> Profile:
        row = self.row
        line_breaks = np.diff(self.first_lines, prepend=-1) > 0
        problem = why_not_a_program(row["tokens"], line_breaks.tolist(), row["problem"])
        if not problem and not self.own.all():
            own_tokens = [token for token, own in zip(row["tokens"], self.own, strict=True) if own]
            if why_not_a_program(own_tokens, line_breaks[self.own].tolist(), None):
                problem = ONLY_STARTER
        signature = overlap.signature(self.ids, self.own)
        size = 0 if problem == ONLY_STARTER else int(self.own[self._body_start() :].sum())
        return Profile(key_of(self.snippet), size, row["copy_key"], row["renamed_key"], signature, problem)

    def _body_start(self) -> int:
        """A function is measured from the end of its parameters: a long list of them can head a stub."""
        tokens, depth = self.row["tokens"], 0
        for at, token in enumerate(tokens if self.snippet.name else ()):
            depth += (token == "(") - (token == ")")
            if token == ")" and depth == 0:
                return at + 1
            if depth == 0 and (token in ("{", "=>") or self.first_lines[at] > self.first_lines[0]):
                break  # it has no list of parameters
        return 0

    def own_code(self) -> str:
        """The code without the lines that hold starter code alone: this is what the model reads."""
        lines = self.snippet.code.split("\n")
        keep = np.ones(len(lines), bool)
        for own in (False, True):
            for first, last in zip(self.first_lines[self.own == own], self.last_lines[self.own == own], strict=True):
                keep[first : last + 1] = own
        return "\n".join(line for line, kept in zip(lines, keep, strict=True) if kept)


def tokenise(
    snippets: Sequence[Snippet], starter: Sequence[int] = (), parsed: pa.Table | None = None
) -> Iterator[Tokenised]:
    if parsed is None:
        parsed = analyse_all([each.code for each in snippets], [each.language for each in snippets])
    runs = np.array(starter, np.uint64)
    columns = parsed.select(["tokens", "starts", "ends", "variables", "problem", "copy_key", "renamed_key"])
    rows = (row for batch in columns.to_batches(64) for row in batch.to_pylist())
    return (Tokenised(snippet, row, runs) for snippet, row in zip(snippets, rows, strict=True))
