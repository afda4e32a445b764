"""Seeded edits that leave a program's meaning alone, to test own names and copy keys against."""

import random
import re
import string
from collections.abc import Iterable, Iterator

from clonegraph.source.analysis import analyse, parse
from clonegraph.source.names import Names
from clonegraph.source.syntax import Syntax

NOUNS = """acc aux bound buf cell cur delta elem entry extra flag goal head idx item lhs limit mark mid node num part
    pivot pos rhs row seen slot span state step store tail tally temp total unit val work"""
REMARKS = ["read the input", "main step", "check the edge case", "TODO: tidy up", "keep the best so far", "done"]
SPACED = {b"=", b"==", b"!=", b"+=", b"-=", b"*=", b"&&", b"||"}
SIGIL = re.compile(rb"[$@#]*")
WORD = re.compile(rb"\w+")
INDENT = re.compile(rb"(?<=\n)[ \t]+")

Edit = tuple[int, int, bytes]  # start, end, replacement


def rename_variables(code: str, language: str, seed: int = 0) -> str:
    """Give each of the program's own names a fresh one. `renamed_key` stays the same."""
    syntax = parse(code, language)
    fresh = _fresh_names(random.Random(seed), {word.lower() for word in WORD.findall(syntax.source)})
    renamed: dict[int, bytes] = {}
    edits = []
    for token, number in enumerate(Names(syntax).numbers()):
        if number:
            if number not in renamed:
                renamed[number] = _in_style_of(syntax.texts[token], next(fresh))
            edits.append((syntax.starts[token], syntax.ends[token], renamed[number]))
    return _apply(syntax, sorted(edits))


def reformat(code: str, language: str, seed: int = 0) -> str:
    """Change indentation, blank lines and the spaces around operators. `copy_key` stays the same."""
    syntax, rng = parse(code, language), random.Random(seed)
    edits = []
    for token, start, end in _gaps(syntax):
        gap, before, after = syntax.source[start:end], syntax.texts[token - 1], syntax.texts[token]
        if b"\n" in gap:
            gap = INDENT.sub(lambda indent: indent[0] * 2, gap)
            if b"\\" not in gap and rng.random() < 0.3:
                gap = gap.replace(b"\n", b"\n\n", 1)
        elif not gap.strip() and (before == b"," or before in SPACED or after in SPACED):
            touching = before[-1:] + after[:1]  # `a = -1` may close up, but not into another operator
            gap = b"" if gap and (before == b"," or re.search(rb"\w", touching)) else gap + b" "
        edits.append((start, end, gap))
    return _if_same_copy(code, _apply(syntax, edits), language)


def add_comments(code: str, language: str, seed: int = 0) -> str:
    """Put a comment before the first line of code and some of the others. `copy_key` stays the same."""
    syntax, rng = parse(code, language), random.Random(seed)
    if not syntax.count:
        return code
    places = [(syntax.starts[0], b"")]
    for _, start, end in _gaps(syntax):
        head, newline, indent = syntax.source[start:end].rpartition(b"\n")
        if newline and not indent.strip() and b"\\" not in head and rng.random() < 0.3:
            places.append((end, indent))
    mark = "#" if language in ("python", "ruby") else "//"
    edits = [(place, place, f"{mark} {rng.choice(REMARKS)}\n".encode() + indent) for place, indent in places]
    return _if_same_copy(code, _apply(syntax, edits), language)


def _fresh_names(rng: random.Random, taken: set[bytes]) -> Iterator[bytes]:
    clashes = 0
    while True:
        name = rng.choice(
            NOUNS.split() if rng.random() < 0.7 else string.ascii_lowercase.replace("p", "")
        )  # Ruby's `p`
        if clashes > 2:
            name += str(rng.randrange(1 << clashes))
        if name.encode() in taken:
            clashes += 1
        else:
            clashes = 0
            taken.add(name.encode())
            yield name.encode()


def _in_style_of(old: bytes, new: bytes) -> bytes:
    """Sigils and a capital first letter carry meaning in PHP, Ruby and Go."""
    bare = SIGIL.sub(b"", old, count=1)
    return old[: len(old) - len(bare)] + (new.capitalize() if bare[:1].isupper() else new)


def _gaps(syntax: Syntax) -> Iterator[tuple[int, int, int]]:
    return ((token, syntax.ends[token - 1], syntax.starts[token]) for token in range(1, syntax.count))


def _apply(syntax: Syntax, edits: Iterable[Edit]) -> str:
    pieces, position = [], syntax.offset
    for start, end, replacement in edits:
        pieces += [syntax.source[position:start], replacement]
        position = end
    return b"".join([*pieces, syntax.source[position : syntax.offset + len(syntax.original)]]).decode()


def _if_same_copy(code: str, edited: str, language: str) -> str:
    """In broken code, and next to a here-document, layout can change the tokens. Such code is left alone."""
    return edited if analyse(edited, language).copy_key == analyse(code, language).copy_key else code
