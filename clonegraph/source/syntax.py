"""Parse a snippet, and walk its tree once for the tokens and for the nodes that the language's table names."""

import re
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from tree_sitter import Node

from clonegraph.source.grammar import (
    ATOM,
    IDENTIFIER,
    NOTED,
    PUNCTUATION,
    SKIPPED,
    STATEMENT,
    UNPARSED,
    Grammar,
    load_grammar,
)
from clonegraph.source.limits import MAX_BYTES, MAX_DEPTH, MAX_NESTING, LimitError, too_deep
from clonegraph.source.repairs import Edited
from clonegraph.source.rules import Language

SURROGATE = re.compile("[\ud800-\udfff]")
LONE_RETURN = re.compile(rb"\r(?!\n)")
RAW_TOKEN = re.compile(
    rb"""//[^\n]*|/\*.*?(?:\*/|\Z)|\\(?=\r?\n)|(?P<name>[A-Za-z_\x80-\xff][\w\x80-\xff]*)"""
    rb"""|(?P<literal>\d[\w.]*|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)"""
    rb"""|(?P<mark>->|::|\+\+|--|&&|\|\||\#\#|<<=?|>>=?|[-+*/%&|^<>=!]=|\S)""",
    re.DOTALL,
)


def to_bytes(code: str) -> bytes:
    try:
        return code.encode()
    except UnicodeEncodeError:
        return SURROGATE.sub("\ufffd", code).encode()


class _Reading(NamedTuple):
    grammar: Grammar
    source: bytes
    offset: int
    top: list[Node]
    broken: bool


class Syntax:
    """A parsed snippet. Byte offsets count from the start of `source`: the code as repaired, in its wrapper if any."""

    def __init__(self, code: str, table: Language, walk: bool = True) -> None:
        """Without `walk` it has a tree, and tokens only in its parts."""
        if len(code) > MAX_BYTES or len(data := to_bytes(code)) > MAX_BYTES:
            raise LimitError("too_large", f"the code is larger than the limit of {MAX_BYTES:,} bytes")
        self.table = table
        self.original = LONE_RETURN.sub(b"\n", data) if b"\r" in data else data
        self._repaired: Edited | None = None
        reading = _read(self.original, table)
        if reading.broken and table.repair and (edits := list(table.repair(self.original))):
            repaired = Edited(self.original, edits)
            with suppress(LimitError):
                if not (second := _read(repaired.text, table)).broken or _damage(second) < _damage(reading):
                    reading, self._repaired = second, repaired
        self.grammar, self.source, self.offset, self.top, self.broken = reading
        self._has_returns = b"\r" in self.source
        if walk:
            self._tokenise()

    def part(self, node: Node) -> "Syntax":
        """One node of the tree, as if it stood alone."""
        part = copy(self)
        part.top, part.broken = [node], node.has_error
        part._tokenise()
        return part

    def origins(self, offsets: list[int]) -> list[int]:
        """Where these offsets lie in the code as it was given."""
        offsets = [offset - self.offset for offset in offsets] if self.offset else offsets
        return list(map(self._repaired.origin, offsets)) if self._repaired else offsets

    def spans(self) -> tuple[list[int], list[int]]:
        """The tokens' starts and ends in the code as it was given."""
        return self.origins(self.starts[: self.count]), self.origins(self.ends[: self.count])

    def _tokenise(self) -> None:
        self.texts: list[bytes] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.values: list[int] = []  # tokens that are neither keyword nor punctuation
        self.literals: set[int] = set()  # values that are not identifiers
        self.noted: list[Node] = []  # in pre-order
        self._embedded: list[Node] = []
        self._walk(self.top)

        # Code inside strings has names but no tokens or flow of its own, so it goes after the real tokens.
        self.count, self.value_count, self.noted_count = len(self.starts), len(self.values), len(self.noted)
        nesting = 0
        while self._embedded:
            if (nesting := nesting + 1) > MAX_NESTING:
                raise too_deep("strings")
            atoms, self._embedded = self._embedded, []
            for atom in atoms:
                self._walk(self._interpolations(atom))
        source = self.source
        self.texts = [source[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        if self._has_returns:
            self.texts = [text.replace(b"\r\n", b"\n") for text in self.texts]

    def _walk(self, nodes: list[Node]) -> None:
        grammar, source, starts, ends, values = self.grammar, self.source, self.starts, self.ends, self.values
        actions = grammar.careful_actions if self.broken else grammar.actions
        noted, literals = self.noted, self.literals
        stack, siblings = [], iter(nodes)
        while True:
            for node in siblings:
                action = actions[node.kind_id]
                if action == PUNCTUATION:
                    starts.append(node.start_byte)
                    ends.append(node.end_byte)
                    continue
                if action == IDENTIFIER:
                    values.append(len(starts))
                    starts.append(node.start_byte)
                    ends.append(node.end_byte)
                    continue
                if action < ATOM:
                    children = node.children
                    if children:
                        if action == NOTED:
                            noted.append(node)
                        elif action == STATEMENT and len(children) == 1 and actions[children[0].kind_id] == ATOM:
                            continue
                        stack.append(siblings)
                        siblings = iter(children)
                        if len(stack) > MAX_DEPTH:
                            raise LimitError("too_deep", f"the syntax is deeper than the limit of {MAX_DEPTH:,} levels")
                        break
                elif action == SKIPPED:
                    continue
                elif action == UNPARSED:
                    self._lex(node)
                    continue
                start, end = node.byte_range
                text = source[start:end]
                if not text.strip(b" \t\r\n\f\v\0"):
                    continue
                kind = node.kind_id
                if kind in grammar.identifiers:
                    values.append(len(starts))
                elif node.is_named and text != grammar.spellings.get(kind):
                    values.append(len(starts))
                    literals.add(len(starts))
                    if action == ATOM and grammar.interpolations and (b"{" in text or b"$" in text):
                        self._embedded.append(node)
                starts.append(start)
                ends.append(end)
            else:
                if not stack:
                    return
                siblings = stack.pop()

    def _lex(self, node: Node) -> None:
        for match in RAW_TOKEN.finditer(self.source, *node.byte_range):
            if match.lastgroup:
                if match.lastgroup != "mark":
                    self.values.append(len(self.starts))
                if match.lastgroup == "literal":
                    self.literals.add(len(self.starts))
                self.starts.append(match.start())
                self.ends.append(match.end())

    def _interpolations(self, atom: Node) -> list[Node]:
        found, pending = [], atom.named_children[::-1]
        while pending:
            node = pending.pop()
            if node.kind_id in self.grammar.interpolations:
                found.append(node)
            else:
                pending += node.named_children[::-1]
        return found


def _read(data: bytes, table: Language) -> _Reading:
    """The first of the table's readings that has no error, or else the very first."""
    for attempt, (entry, prefix, suffix) in enumerate(table.readings):
        grammar = load_grammar(table, entry)
        source = prefix.encode() + data + suffix.encode()
        root = grammar.parse(source)
        if attempt and (root.has_error or [node.type for node in root.children] == ["text"]):  # PHP with no tag
            continue
        if prefix:
            body = root.descendant_for_byte_range(len(prefix) - 1, len(source))
            if body is None or body.start_byte != len(prefix) - 1:
                continue  # the code closed the wrapper itself
            top = body.children[1:-1]
        else:
            top = root.children
        reading = _Reading(grammar, source, len(prefix), top, root.has_error)
        if not reading.broken:
            break
    return reading


def _damage(reading: _Reading) -> int:
    """How many errors the tree has, with each node that fits nowhere counted as one."""
    count, pending = 0, list(reading.top)
    if pending and (root := pending[0].parent):
        pending = [root]
    while pending:
        node = pending.pop()
        count += node.is_missing + node.is_error * (1 + node.child_count)
        pending += [child for child in node.children if child.has_error]
    return count
