"""The parts of a whole program that it never uses: pasted templates, which say nothing of what it does.

Only a program that reads standard input counts as whole. In a library, unused definitions are the content.
"""

import re
from bisect import bisect_left
from functools import cache
from itertools import compress

from clonegraph.source.syntax import Syntax

READS_INPUT = frozenset(b"input raw_input stdin scanf cin getchar gets STDIN Stdin Scanner readLine ReadLine".split())
_ENTRY_POINTS = frozenset([b"main", b"Main"])
_HEAD_ENDS = frozenset([b"(", b"{", b"=", b":"])
_KINDS = {
    "import": re.compile(r"\w*import\w*|preproc_include|using_\w+|use_declaration"),
    "definition": re.compile(r"(function|class|template|struct)_\w+|method|preproc_(function_)?def"),
    "declaration": re.compile(r"declaration|type_definition|alias_declaration|expression_statement|assignment"),
}


def unused_spans(syntax: Syntax, numbers: list[int]) -> list[int]:
    """The first token and the end of each import, and of each top-level definition that nothing run leads to."""
    texts, starts, count = syntax.texts, syntax.starts, syntax.count
    if syntax.broken or READS_INPUT.isdisjoint(texts):
        return []
    imports, definitions, used, live = [], {}, set(texts[count:]), []  # the third starts with the names inside strings
    for node in syntax.top:
        first, end = (bisect_left(starts, offset, 0, count) for offset in node.byte_range)
        kind = _kind(node.type)
        if kind == "import":
            imports.append((first, end))
        elif kind and (names := _defined(kind, texts[first:end], numbers[first:end])):
            definitions[first, end] = names
        else:
            live.append((first, end))
    reached = live.copy()
    while reached:
        for first, end in reached:
            used.update(texts[first:end])
            definitions.pop((first, end), None)
        reached = [span for span, names in definitions.items() if not used.isdisjoint(names)]
        live += reached
    if not any(_reads_input(texts, numbers, token) for span in live for token in range(*span)):
        return []
    return [token for span in sorted([*imports, *definitions]) for token in span]


def _reads_input(texts: list[bytes], numbers: list[int], token: int) -> bool:
    """Not a mere variable that is called `input`."""
    return texts[token] in READS_INPUT and not numbers[token]


@cache
def _kind(node_type: str) -> str | None:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(node_type)), None)


def _defined(kind: str, tokens: list[bytes], numbers: list[int]) -> list[bytes]:
    """The names through which a statement can be used; none if it acts by itself."""
    if kind == "declaration":
        is_inert = b"(" not in tokens or tokens[1:3] in ([b"=", b"lambda"], [b"=", b"float"])
        return list(compress(tokens, numbers)) if is_inert and (b"=" in tokens or tokens[-1:] == [b";"]) else []
    head = next((at for at, token in enumerate(tokens) if token in _HEAD_ENDS), len(tokens))
    return list(compress(tokens[:head], numbers)) if _ENTRY_POINTS.isdisjoint(tokens) else []
