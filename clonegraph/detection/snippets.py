"""From files to the snippets that are compared, and which of their tokens are their author's own work."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from clonegraph.cli import say
from clonegraph.detection import substance
from clonegraph.detection.files import Skipped, Snippet
from clonegraph.source.ngrams import Tokens, ngrams
from clonegraph.source.parsing import Outlines, outline_all

Unit = Literal["file", "function", "block", "submission"]

MIN_TOKENS = {"file": 0, "submission": 0, "function": 40, "block": 40}  # shorter are accessors and stubs, all alike
STARTER_RUN = 10  # tokens in a row that must equal the starter's; shorter runs are idioms that anyone writes
ANNOUNCED_CHARACTERS = 150_000
ONLY_STARTER = "only starter code"
HIDDEN = "with code that a syntax error hides"

# A word is a token's hash, with these in its lowest bits.
OWN_NAME, PUNCTUATION, BOILERPLATE, STARTER = map(np.uint32, (1, 2, 4, 8))
FLAGS = OWN_NAME | PUNCTUATION | BOILERPLATE | STARTER


@dataclass(frozen=True)
class Scope:
    """What counts as a snippet. Both sides of a comparison need the same one, so an index keeps its own."""

    by: Unit = "file"
    min_tokens: int = 0
    starter: tuple[int, ...] = ()
    """Sorted hashes of the starter code's token runs and of its whole files."""
    starter_is_partial: bool = False
    """A migrated index knows only the runs that its own code has."""


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """All that is known of a snippet's text."""

    tokens: int
    """How many count: boilerplate, starter code and a function's parameters do not."""
    copy_key: int
    renamed_key: int
    words: np.ndarray
    spans: np.ndarray
    """[words, 2]: where each starts and ends, in bytes."""
    problem: str | None = None
    """Why it cannot be judged."""

    @property
    def counted(self) -> np.ndarray:
        return counts(self.words)

    @property
    def own_words(self) -> np.ndarray:
        return self.words[self.counted]


class Text(NamedTuple):
    snippet: Snippet
    profile: Profile

    @property
    def source(self) -> bytes:
        return self.snippet.code.encode(errors="replace")

    def lines(self) -> np.ndarray:
        """[words, 2]: the lines on which each starts and ends, from 0."""
        return np.searchsorted(np.flatnonzero(np.frombuffer(self.source, np.uint8) == ord("\n")), self.profile.spans)

    def own_code(self) -> str:
        """The code without the lines that hold starter code alone: this is what the model reads."""
        given = self.profile.words & STARTER > 0
        if not given.any():
            return self.snippet.code
        lines, spans = self.snippet.code.split("\n"), self.lines()
        keep = np.ones(len(lines), bool)
        for is_given in (True, False):
            for first, last in spans[given == is_given].tolist():
                keep[first : last + 1] = not is_given
        return "\n".join(line for line, kept in zip(lines, keep, strict=True) if kept)


def words_of(tokens: Tokens) -> np.ndarray:
    return (tokens.hashes() >> 32).astype(np.uint32) & ~FLAGS | tokens.is_own_name * OWN_NAME


def counts(words: np.ndarray) -> np.ndarray:
    return words & (BOILERPLATE | STARTER) == 0


def masked(words: np.ndarray) -> np.ndarray:
    """For hashing, with every name that the program defines as one and the same."""
    return np.where(words & OWN_NAME, 0, verbatim(words))


def verbatim(words: np.ndarray) -> np.ndarray:
    return (words & ~FLAGS).astype(np.uint64)


SPELLINGS = (masked, verbatim)  # a pasted name can be defined on one side and imported on the other


class Stream(NamedTuple):
    """The words that count in many snippets, end to end."""

    words: np.ndarray
    snippet: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, profiles: Sequence[Profile]) -> "Stream":
        words = np.concatenate([np.empty(0, np.uint32), *(profile.words for profile in profiles)])
        snippet = np.repeat(np.arange(len(profiles), dtype=np.int32), [len(profile.words) for profile in profiles])
        words, snippet = words[kept := counts(words)], snippet[kept]
        return cls(words, snippet, np.searchsorted(snippet, np.arange(len(profiles) + 1)))


def runs(hashes: np.ndarray, length: int, snippet: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of `length` tokens starts, and its hash."""
    return next(ngrams(hashes, np.zeros(len(hashes), np.int8) if snippet is None else snippet, [length]))


def covered(size: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each of `size` tokens, whether it lies in one of these ranges."""
    return np.cumsum(np.bincount(starts, minlength=size + 1) - np.bincount(ends, minlength=size + 1))[:size] > 0


def key_of(snippet: Snippet) -> bytes:
    return hashlib.blake2b(f"{snippet.language}\0{snippet.code}".encode(errors="replace"), digest_size=16).digest()


def read_texts(files: Sequence[Snippet], scope: Scope, skipped: Skipped) -> list[Text]:
    """The files, or their functions. Each distinct file is parsed once, unless its neighbours define its names."""
    if scope.by == "submission":
        number_of = {name: number for number, name in enumerate({file.submission for file in files})}
        parsed = _outline(files, groups=[number_of[file.submission] for file in files]).table
        return list(map(Text, files, _profiles(parsed, scope.starter)))

    distinct = {(file.language, file.code): file for file in files}
    outline = _outline(list(distinct.values()), by_function=scope.by == "function")
    profiles = _profiles(outline.table, scope.starter)
    if scope.by != "function":
        profile_of = dict(zip(distinct, profiles, strict=True))
        return [Text(file, profile_of[file.language, file.code]) for file in files]

    functions: list[list[tuple[str, int, str, Profile]]] = [[] for _ in distinct]
    columns = (outline.table[name].to_pylist() for name in ("file", "name", "first_line", "code"))
    for number, name, line, code, profile in zip(*columns, profiles, strict=True):
        functions[number].append((name, line, code, profile))
    found = dict(zip(distinct, zip(functions, outline.problems, outline.hidden_lines, strict=True), strict=True))
    texts: list[Text] = []
    for file in files:
        inside, problem, hidden = found[file.language, file.code]
        if hidden:
            skipped[HIDDEN].append(f"{file.path} ({hidden:,} line{'s' * (hidden > 1)})")
        elif not inside:
            is_readable = problem in (None, "empty", "syntax_error")
            skipped["without functions" if is_readable else str(problem).replace("_", " ")].append(file.path)
        texts += (Text(replace(file, code=c, name=name, first_line=at), profile) for name, at, c, profile in inside)
    return texts


def starter_hashes(files: Sequence[Snippet]) -> tuple[int, ...]:
    """Which names are its own depends on how much of it is read at once, so it is read in each way."""
    if not files:
        return ()
    as_one = [replace(file, submission="") for file in files]
    units: tuple[Unit, ...] = ("file", "function", "submission")
    profiles = [text.profile for by in units for text in read_texts(as_one, Scope(by), Skipped())]
    hashes = [runs(spell(profile.words), STARTER_RUN)[1] for profile in profiles for spell in SPELLINGS]
    wholes = np.array([profile.renamed_key for profile in profiles], np.int64).view(np.uint64)
    return tuple(np.unique(np.concatenate([*hashes, wholes])).tolist())


def _outline(files: Sequence[Snippet], by_function: bool = False, groups: list[int] | None = None) -> Outlines:
    codes, languages = [file.code for file in files], [file.language for file in files]
    if (size := sum(map(len, codes))) > ANNOUNCED_CHARACTERS:
        say(f"Parsing {size / 1000:,.0f} kB of code")
    return outline_all(codes, languages, by_function=by_function, groups=groups)


def _profiles(parsed: pa.Table, starter: Sequence[int]) -> list[Profile]:
    if not len(parsed):
        return []
    tokens = Tokens(parsed)
    kinds = substance.kinds(tokens)
    bounds = np.concatenate([[0], np.cumsum(tokens.counts)])
    renamed_keys = _values(parsed["renamed_key"])

    ranges = _values(parsed["boilerplate"]) + np.repeat(bounds[:-1], np.diff(_offsets(parsed["boilerplate"])))
    boilerplate = covered(len(kinds), ranges[::2], ranges[1::2]) | substance.filler(kinds, tokens.snippet)
    words = words_of(tokens) | (kinds & substance.MARK > 0) * PUNCTUATION | boilerplate * BOILERPLATE
    problems = substance.problems(tokens, kinds, ~boilerplate, parsed["problem"].to_pylist())

    if starter:
        known = np.array(starter, np.uint64)
        given = np.isin(renamed_keys.view(np.uint64), known)[tokens.snippet]
        for spell in SPELLINGS:
            starts, hashes = runs(spell(words), STARTER_RUN, tokens.snippet)
            starts = starts[np.isin(hashes, known)]
            given |= covered(len(words), starts, starts + STARTER_RUN)
        words |= given * STARTER
        has_given = np.bincount(tokens.snippet[given], minlength=len(parsed)) > 0
        for row in np.flatnonzero(has_given & ~substance.acts(tokens, kinds, counts(words))):
            problems[row] = ONLY_STARTER

    # A function is measured from the end of its parameters: a long list of them can head a stub.
    bodies = bounds[:-1] + (_values(parsed["body"]) if "body" in parsed.column_names else 0)
    totals = np.concatenate([[0], np.cumsum(counts(words))])
    spans = np.stack([_values(parsed["starts"]), _values(parsed["ends"])], axis=1)
    numbers = totals[bounds[1:]] - totals[bodies], _values(parsed["copy_key"]), renamed_keys
    return [
        Profile(size, copy_key, renamed_key, words[start:end], spans[start:end], problem)
        for size, copy_key, renamed_key, (start, end), problem in zip(
            *(column.tolist() for column in numbers), pairwise(bounds.tolist()), problems, strict=True
        )
    ]


def _values(column: pa.ChunkedArray) -> np.ndarray:
    array = column.combine_chunks()
    return np.from_dlpack(array.flatten() if pa.types.is_list(array.type) else array)  # to_numpy would import pandas


def _offsets(column: pa.ChunkedArray) -> np.ndarray:
    return np.from_dlpack(column.combine_chunks().offsets)
