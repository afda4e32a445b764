"""Cut a file into its functions and methods."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import sub
from typing import NamedTuple

from tree_sitter import Node

from clonegraph.source.syntax import Syntax

ANONYMOUS = "(anonymous)"
MAX_INDENT = 1_000  # a minified file is one line, which must not be copied for every function
WRAPPED_SHARE = 0.75  # of an anonymous function's bytes


class Function(NamedTuple):
    name: str
    first_line: int  # from 1
    last_line: int  # inclusive
    code: str  # moved to the left margin


class Cut(NamedTuple):
    function: Function
    syntax: Syntax  # of the function alone
    starts: list[int]  # of its tokens, in `function.code`
    ends: list[int]
    body: int  # the first token of its body


class _Found(NamedTuple):
    node: Node
    name: Node | None
    body: Node


def cut_functions(file: Syntax) -> Iterator[Cut]:
    """The functions that have a body, in order. One inside another stays part of the outer one."""
    original, covered, line = file.original, 0, 1
    for node, name, body in _without_wrappers(list(_candidates(file))):
        title = file.source[name.start_byte : name.end_byte].decode().partition("(")[0].strip() if name else ANONYMOUS
        start, end = file.origins(list(node.byte_range))
        first_line = line + original.count(b"\n", covered, start)
        line, covered = first_line + original.count(b"\n", start, end), end
        syntax = file.part(node)
        if syntax.count:
            code, starts, ends = _dedented(syntax, start, end)
            first_of_body = bisect_left(syntax.starts, body.start_byte, 0, syntax.count)
            yield Cut(Function(title, first_line, line, code), syntax, starts, ends, first_of_body)


def hidden_lines(file: Syntax, functions: list[Function]) -> int:
    """How many lines a parse error keeps out of every function: those it spoils, and those it spills to the top."""
    if not file.broken:
        return 0
    spans, pending = [], list(file.top)
    for node in file.top:
        before = file.source[max(node.start_byte - MAX_INDENT, 0) : node.start_byte].rpartition(b"\n")[2]
        if before.isspace() and not node.is_extra and node.kind_id not in file.grammar.classes:
            spans.append(node.byte_range)
    while pending:
        node = pending.pop()
        if node.is_error or any(child.is_missing or child.is_error for child in node.children if child.has_error):
            holds_functions = node.kind_id in file.grammar.classes or node.type.endswith(("body", "_list"))
            if node.is_error or not holds_functions:
                spans.append(node.byte_range)
                continue
        pending += [child for child in node.children if child.has_error]
    lines = file.original.split(b"\n")
    line_starts = [0]
    for text in lines:
        line_starts.append(line_starts[-1] + len(text) + 1)
    hidden: set[int] = set()
    for start, end in (file.origins(list(span)) for span in spans):
        hidden.update(range(bisect_right(line_starts, start), bisect_left(line_starts, end) + 1))
    for function in functions:
        hidden.difference_update(range(function.first_line, function.last_line + 1))
    return sum(bool(lines[line - 1].strip()) for line in hidden if line <= len(lines))


def _candidates(file: Syntax) -> Iterator[_Found]:
    """Outer ones first. Named functions are not looked into, so this visits little of the tree."""
    grammar, pending = file.grammar, file.top[::-1]
    while pending:
        node = pending.pop()
        kind = node.kind_id
        if kind in grammar.function_names and (named := grammar.function_names[kind](node)):
            holder = node if kind in grammar.functions else node.named_children[-1]
            if body := holder.child_by_field_name("body"):
                yield _Found(node, (grammar.bound(named) or named)[0], body)
                continue
        elif kind in grammar.lambdas and (bodies := grammar.lambdas[kind](node)):
            yield _Found(node, None, bodies[0])
        pending += node.named_children[::-1]


def _without_wrappers(candidates: list[_Found]) -> list[_Found]:
    """An anonymous function gives way to those inside it if one has a name, or if it does little but hold several."""
    kept: list[_Found] = []  # last first
    groups: list[tuple[int, int, int, bool]] = []  # start, place in `kept`, bytes kept, whether any has a name
    for found in reversed(candidates):
        start, end = found.node.byte_range
        place, size, has_name = len(kept), 0, False
        while groups and groups[-1][0] < end:
            _, place, inner_size, inner_name = groups.pop()
            size, has_name = size + inner_size, has_name or inner_name
        if not has_name and (len(kept) - place < 2 or size < WRAPPED_SHARE * (end - start)):
            kept[place:], size, has_name = [found], end - start, found.name is not None
        groups.append((start, place, size, has_name))
    return kept[::-1]


def _dedented(syntax: Syntax, start: int, end: int) -> tuple[str, list[int], list[int]]:
    """The text moved to the left margin, and its tokens' places in it. Lines inside a string are left as they are."""
    starts, ends = syntax.spans()
    before = syntax.original[max(start - MAX_INDENT, 0) : start].rpartition(b"\n")[2]
    indent = before[: len(before) - len(before.lstrip())]
    lines, offset, removed = syntax.original[start:end].splitlines(keepends=True), start, start
    shifts: list[int] = []
    for number, line in enumerate(lines if indent else ()):
        begun = bisect_left(starts, offset, len(shifts))
        if line.startswith(indent) and not (begun and ends[begun - 1] > offset):
            shifts += [removed] * (begun - len(shifts))
            lines[number] = line[len(indent) :]
            removed += len(indent)
        offset += len(line)
    shifts += [removed] * (len(starts) - len(shifts))
    return b"".join(lines).decode(), list(map(sub, starts, shifts)), list(map(sub, ends, shifts))
