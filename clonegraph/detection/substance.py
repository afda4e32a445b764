"""Which tokens are mere filler, and whether a text is enough of a program to be judged.

A model gives every text a vector, and has never seen prose or a bare number, so its score for them means nothing.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from clonegraph.source.ngrams import Tokens

EMPTY = "no code"
SLIGHT = "too slight to be a program"
PROSE = "prose, not code"

TABLE_TOKENS = 24  # this many literals and separators in a row are data, not wording
PROSE_PAIRS = 12

WORD = re.compile(r"[^\W\d]\w*")
PIECE = re.compile(r'"[^"]*"|\w+|\S')
CONTRACTION = re.compile(r"'(s|t|d|m|re|ve|ll)? ")

# What a token can be, each a bit.
NAME, MARK, DATA, ACTION, ASSIGNMENT, CALL, CLASS, STD, SCOPE = (1 << bit for bit in range(9))
SPELLED = {
    MARK: "{ } ( ) ; , .",
    DATA: ", : [ ] { } ( ) - => True False None true false null nil",
    ACTION: "print puts p echo return def << !",
    ASSIGNMENT: "= += -= *= /= %= &= |= ^= := **= //= <<= >>=",
    CALL: "(",
    CLASS: "class",
    STD: "std",
    SCOPE: "::",
}
KIND_OF = {
    word: sum(kind for kind, words in SPELLED.items() if word in words.split())
    for word in " ".join(SPELLED.values()).split()
}


def kinds(tokens: Tokens) -> np.ndarray:
    def kind(spelling: str) -> int:
        if WORD.fullmatch(spelling.lstrip("$@")):
            return NAME | KIND_OF.get(spelling, 0)
        return KIND_OF.get(spelling) or DATA * (
            spelling[0].isdigit() or spelling[-1].isdigit() or spelling[-1] in "'\""
        )

    return np.array([kind(spelling) for spelling in tokens.spellings], np.uint16)[tokens.spelling]


def filler(kinds: np.ndarray, snippet: np.ndarray) -> np.ndarray:
    """The tokens of tables of literals, and each `std::`, which can be added or dropped at will."""
    is_data = kinds & DATA > 0
    stretch = np.cumsum(~is_data) + snippet
    found = is_data & (np.bincount(stretch, is_data)[stretch] >= TABLE_TOKENS)
    prefixes = np.flatnonzero((kinds[:-1] & STD > 0) & (kinds[1:] & SCOPE > 0))
    found[prefixes] = found[prefixes + 1] = True
    return found


def acts(tokens: Tokens, kinds: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """For each snippet, whether its chosen tokens call, define, print or return, or compute one name from another."""
    kinds = np.pad(np.where(chosen, kinds, 0), 1)
    here, same = kinds[1:-1], np.diff(tokens.snippet, prepend=-1, append=-1) == 0
    before, after = kinds[:-2] * same[:-1], kinds[2:] * same[1:]
    calls = (here & NAME > 0) & (after & CALL > 0) & (before & CLASS == 0)
    commands = (here & ACTION > 0) & (np.pad(chosen[1:], (0, 1))[: len(here)] & same[1:])

    def count(found: np.ndarray) -> np.ndarray:
        return np.bincount(tokens.snippet[found], minlength=len(tokens.counts))

    assignments = count(here & ASSIGNMENT > 0)
    return (count(calls | commands) > 0) | ((assignments > 0) & (count(here & (NAME | DATA) == NAME) > assignments))


def problems(tokens: Tokens, kinds: np.ndarray, chosen: np.ndarray, causes: Sequence[str | None]) -> list[str | None]:
    """For each snippet, the reason for giving no result, or None. `causes` are the parser's."""
    is_name = kinds & NAME > 0
    word_pairs = np.bincount(tokens.snippet[1:][is_name[1:] & is_name[:-1]], minlength=len(causes))
    ends, is_active = np.cumsum(tokens.counts), acts(tokens, kinds, chosen)
    found: list[str | None] = [None if active else SLIGHT for active in is_active.tolist()]
    for row, (cause, size) in enumerate(zip(causes, tokens.counts.tolist(), strict=True)):
        if not size:
            found[row] = EMPTY if cause in (None, "empty", "syntax_error") else str(cause).replace("_", " ")
        elif cause == "syntax_error" or word_pairs[row] * 2 > size:
            spelled = [tokens.spellings[each] for each in tokens.spelling[ends[row] - size : ends[row]].tolist()]
            if _reads_as_prose(spelled, parses=cause != "syntax_error"):
                found[row] = PROSE
    return found


def _reads_as_prose(tokens: Sequence[str], parses: bool) -> bool:
    """In code, punctuation parts most words from the next. Text that parses, as much does in Ruby, needs more proof."""
    if not parses:
        tokens = [piece for token in tokens for piece in _recut(token)]
    words = [bool(WORD.fullmatch(token)) for token in tokens]
    adjacent = sum(first and second for first, second in pairwise(words))
    if parses:
        return adjacent >= PROSE_PAIRS and adjacent > 0.7 * len(tokens)
    ends_a_sentence = tokens[-1].endswith((".", "!", "?")) and "{" not in tokens and "=" not in tokens
    return ends_a_sentence or len(tokens) < 2 * sum(words) < 4 * adjacent


def _recut(token: str) -> list[str]:
    """A parser takes what lies between two apostrophes for a string, and may give up on whole sentences."""
    return PIECE.findall(token) if " " in token and (CONTRACTION.match(token) or token[0].isalpha()) else [token]
