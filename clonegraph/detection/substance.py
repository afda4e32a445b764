"""Whether a text is enough of a program to be judged.

A model gives every text a vector, and has never seen prose or a bare number, so its score for them means nothing.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

EMPTY = "no code"
SLIGHT = "too slight to be a program"
PROSE = "prose, not code"

WORD = re.compile(r"[^\W\d]\w*")
PIECE = re.compile(r'"[^"]*"|\w+|\S')
CONTRACTION = re.compile(r"'(s|t|d|m|re|ve|ll)? ")
IMPORT_WORDS = frozenset(
    ["import", "from", "package", "#include", "#pragma", "include", "require", "require_once", "require_relative"]
)
ACTION_WORDS = frozenset(["print", "puts", "p", "echo", "return", "def", "class", "struct", "interface", "enum"])
ASSIGNMENT = re.compile(r"(?:[-+*/%&|^:]|\*\*|//|<<|>>)?=")


def why_not_a_program(tokens: Sequence[str], line_breaks: Sequence[bool], problem: str | None) -> str | None:
    """The reason for giving no result, or None. `line_breaks` marks each token that is the first on its line."""
    if not tokens:
        return EMPTY if problem in (None, "empty", "syntax_error") else str(problem).replace("_", " ")
    if _reads_as_prose(tokens, parses=problem != "syntax_error"):
        return PROSE
    statements = _statements(tokens, line_breaks)
    return None if any(_acts(statement) and not _is_import(statement) for statement in statements) else SLIGHT


def _reads_as_prose(tokens: Sequence[str], parses: bool) -> bool:
    """In code, punctuation parts most words from the next. Text that parses, as much does in Ruby, needs more proof."""
    if not parses:
        tokens = [piece for token in tokens for piece in _recut(token)]
    words = [bool(WORD.fullmatch(token)) for token in tokens]
    adjacent = sum(first and second for first, second in pairwise(words))
    if parses:
        return adjacent >= 12 and adjacent > 0.7 * len(tokens)
    ends_a_sentence = tokens[-1].endswith((".", "!", "?")) and "{" not in tokens and "=" not in tokens
    return ends_a_sentence or len(tokens) < 2 * sum(words) < 4 * adjacent


def _recut(token: str) -> list[str]:
    """A parser takes what lies between two apostrophes for a string, and may give up on whole sentences."""
    return PIECE.findall(token) if " " in token and (CONTRACTION.match(token) or token[0].isalpha()) else [token]


def _statements(tokens: Sequence[str], line_breaks: Sequence[bool]) -> Iterator[Sequence[str]]:
    start = depth = 0
    for index, token in enumerate(tokens):
        if index and depth <= 0 and (line_breaks[index] or tokens[index - 1] == ";"):
            yield tokens[start:index]
            start = index
        depth += (token in ("(", "[")) - (token in (")", "]"))
    yield tokens[start:]


def _is_import(statement: Sequence[str]) -> bool:
    binds_a_module = list(statement[-5:-1]).count("require") == 1 and statement[0] in ("const", "let", "var")
    return statement[0] in IMPORT_WORDS or binds_a_module


def _acts(statement: Sequence[str]) -> bool:
    """It calls, defines, prints or returns something, or computes one name from another."""
    if len(statement) > 1 and statement[0] in ACTION_WORDS:
        return True
    if any(second == "(" and WORD.fullmatch(first) for first, second in pairwise(statement)):
        return True
    names = sum(bool(WORD.fullmatch(token)) for token in statement)
    return names > 1 and any(ASSIGNMENT.fullmatch(token) for token in statement)
