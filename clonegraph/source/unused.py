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
    imports, definitions, used = [], {}, set(texts[count:])  # the last are the names inside strings
    for node in syntax.top:
        first, end = (bisect_left(starts, offset, 0, count) for offset in node.byte_range)
        kind, tokens = _kind(node.type), texts[first:end]
        if kind == "import":
            imports.append((first, end))
        elif kind and (names := _defined(kind, tokens, numbers[first:end])):
            definitions[first, end] = names
        else:
            used.update(tokens)
    while reached := [span for span, names in definitions.items() if not used.isdisjoint(names)]:
        for first, end in reached:
            used.update(texts[first:end])
            del definitions[first, end]
    return (
        [] if READS_INPUT.isdisjoint(used) else [token for span in sorted([*imports, *definitions]) for token in span]
    )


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
