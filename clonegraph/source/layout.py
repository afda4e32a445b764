"""A standard layout of a snippet's tokens, for models that were trained on code as people write it.

It comes from the syntax tree alone, so the snippet's own comments and layout change nothing.
"""

import re
from bisect import bisect_left
from functools import cache

from clonegraph.source.syntax import Syntax

JOINED, SPACED, NEW_LINE = 0, 1, 2  # what comes before a token; NEW_LINE + n is a line indented n times
INDENT, MOST_INDENTS = "    ", 16

# Grammars agree closely enough on their names for one list to serve all of them.
_BLOCK = re.compile(r"(\w+_)?(block|body)|compound_statement|(\w+_)?declaration_list|body_statement|then|else|do")
_LINES = re.compile(r"decorated_definition|statement_list|preproc_(if|ifdef|else|elif)")  # a child to a line
_CASES = re.compile(r"switch_(case|default|section|block_statement_group)|case_statement|(expression|default)_case")
_TIGHT = re.compile(
    r"\w*unary_\w+|(update|pointer|reference)_expression|(inc|dec)_statement|pointer_(type|declarator)|\w*splat\w*"
    r"|keyword_argument|default_parameter|slice"
)
_BRACKETED = re.compile(r"(type|template)_(argument|parameter)(s|_list)|(dictionary|set)(_comprehension)?")
_NOTHING_BEFORE = {b",", b";", b")", b"]", b".", b":", b"::", b"?."}
_NOTHING_AFTER = {b"(", b"[", b".", b"::", b"?.", b"@"}
_WORD = re.compile(rb"[\w\x80-\xff]")


def gap_text(gap: int) -> str:
    return " " * gap if gap < NEW_LINE else "\n" + INDENT * (gap - NEW_LINE)


def gaps(syntax: Syntax) -> list[int]:
    """What comes before each token."""
    texts, starts, count = syntax.texts, syntax.starts, syntax.count
    result, values = [SPACED] * (count + 1), set(syntax.values)
    for token in range(1, count):
        text, before = texts[token], texts[token - 1]
        is_applied = text in (b"(", b"[") and (token - 1 in values or before in (b")", b"]"))
        is_array_type = texts[token : token + 2] == [b"[", b"]"] and before.isalpha() and before != b"return"
        if is_applied or is_array_type or text in _NOTHING_BEFORE or before in _NOTHING_AFTER:
            result[token] = JOINED

    def at(offset: int) -> int:
        return bisect_left(starts, offset, 0, count)

    def start_line(token: int, depth: int) -> None:
        if token < count and texts[token] != b";":
            result[token] = NEW_LINE + min(depth, MOST_INDENTS)

    def join(first: int, end: int) -> None:
        for token in range(max(first, 1), min(end, count)):
            if result[token] == SPACED and not (_WORD.match(texts[token]) and _WORD.match(texts[token - 1][-1:])):
                result[token] = JOINED

    pending = [(node, 0, True) for node in reversed(syntax.top)]
    while pending:  # in source order, parents first
        node, depth, has_own_line = pending.pop()
        first, end = at(node.start_byte), at(node.end_byte)
        if first == end:  # a comment or a docstring
            continue
        if has_own_line:
            start_line(first, depth)
        rule, children = _rule(node.type), node.children
        if rule is _BLOCK and children:
            closer = end - (children[-1].type in ("}", "end"))
            if result[closer] < NEW_LINE:  # else an outer block ends here too
                start_line(closer, depth)
            pending += [(child, depth + 1, True) for child in reversed(children) if child.is_named]
        elif rule is _CASES:
            colon = next((child.end_byte for child in children if child.type == ":"), node.end_byte)
            pending += [(child, depth + 1, child.start_byte >= colon) for child in reversed(children)]
        elif end - first > 1:
            if rule is _TIGHT:
                for child in children[1:]:
                    join(at(child.start_byte), at(child.start_byte) + 1)
            elif rule is _BRACKETED:
                join(first, first + 2)
                join(end - 1, end)
            is_statement = rule is _LINES
            pending += [(child, depth, is_statement and child.is_named) for child in reversed(children)]
    result[0] = JOINED
    return result[:count]


@cache
def _rule(kind: str) -> re.Pattern[str] | None:
    return next((rule for rule in (_BLOCK, _LINES, _CASES, _TIGHT, _BRACKETED) if rule.fullmatch(kind)), None)
