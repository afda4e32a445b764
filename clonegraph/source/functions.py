"""Cut a file into its functions and methods."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from tree_sitter import Node

from clonegraph.source.analysis import parse
from clonegraph.source.rules import selector
from clonegraph.source.syntax import Syntax

MAX_INDENT = 1_000  # a minified file is one line, which must not be copied for every function


class Function(NamedTuple):
    name: str
    first_line: int  # from 1
    last_line: int  # inclusive
    code: str  # parses alone


def find_functions(code: str, language: str) -> list[Function]:
    """The named functions that have a body, in order. One inside another stays part of the outer one."""
    syntax = parse(code, language)
    grammar = syntax.grammar
    name_paths = grammar.by_id(syntax.table.functions) | grammar.by_id(syntax.table.named_lambdas)
    found, covered, line = [], 0, 1
    for node in syntax.noted[: syntax.noted_count]:
        if node.kind_id not in name_paths or node.start_byte < covered:
            continue
        named = selector(name_paths[node.kind_id])(node)
        if not named or (node.kind_id in grammar.functions and node.child_by_field_name("body") is None):
            continue
        name = (grammar.bound(named) or named)[0]
        title = syntax.source[name.start_byte : name.end_byte].decode().partition("(")[0].strip()
        first_line = line + syntax.source.count(b"\n", covered, node.start_byte)
        line, covered = first_line + syntax.source.count(b"\n", *node.byte_range), node.end_byte
        found.append(Function(title, first_line, line, _dedented(syntax, node)))
    return found


def _dedented(syntax: Syntax, node: Node) -> str:
    """The node's text, moved to the left margin. Lines inside a string are left as they are."""
    start, end = node.byte_range
    before = syntax.source[max(start - MAX_INDENT, syntax.offset) : start].rpartition(b"\n")[2]
    indent = before[: len(before) - len(before.lstrip())]
    lines, offset = [], start
    for line in syntax.source[start:end].splitlines(keepends=True):
        begun = bisect_left(syntax.starts, offset, 0, syntax.count)
        in_token = begun > bisect_right(syntax.ends, offset, 0, syntax.count)
        lines.append(line if in_token else line.removeprefix(indent))
        offset += len(line)
    return b"".join(lines).decode()
