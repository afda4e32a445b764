"""Parse a snippet, and walk its tree once for the tokens and for the nodes that the language's table names."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import TypeVar

import tree_sitter
from tree_sitter import Node

from clonegraph.source.limits import MAX_BYTES, MAX_DEPTH, LimitError
from clonegraph.source.rules import Language, Rule, selector

T = TypeVar("T")
Select = Callable[[Node], list[Node]]

# What the walk does with a kind of node.
PUNCTUATION, IDENTIFIER, PLAIN, NOTED, STATEMENT, ATOM, UNPARSED, SKIPPED = range(8)
# What a selected child is to the program's names.
VARIABLE, FUNCTION, CLASS, MEMBER, LABEL, KEYWORD, PINNED = range(7)

KINDS = 1 << 16  # kind ids are 16 bits, and an error node has the last of them
SURROGATE = re.compile("[\ud800-\udfff]")
LONE_RETURN = re.compile(rb"\r(?!\n)")
RAW_TOKEN = re.compile(
    rb"""//[^\n]*|/\*.*?(?:\*/|\Z)|\\(?=\r?\n)|(?P<name>[A-Za-z_\x80-\xff][\w\x80-\xff]*)"""
    rb"""|(?P<literal>\d[\w.]*|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)"""
    rb"""|(?P<mark>->|::|\+\+|--|&&|\|\||\#\#|<<=?|>>=?|[-+*/%&|^<>=!]=|\S)""",
    re.DOTALL,
)


class Grammar:
    """A language's table, indexed by its grammar's kind ids."""

    def __init__(self, table: Language, entry: str) -> None:
        language = tree_sitter.Language(getattr(import_module(table.grammar), entry)())
        self.table = table
        self.parser = tree_sitter.Parser(language)
        self.kinds = {kind: language.node_kind_for_id(kind) or "" for kind in range(language.node_kind_count)}
        self.named = {kind for kind in self.kinds if language.node_kind_is_named(kind)}
        self.spellings = {kind: name.encode() for kind, name in self.kinds.items()}  # a keyword spells its own kind

        self.flow: dict[int, Rule] = self.by_id(table.flow)
        self.patterns: dict[int, Select] = {kind: selector(path) for kind, path in self.by_id(table.patterns).items()}
        self.roles: dict[int, list[tuple[int, Select]]] = {}
        roles = (
            table.variables,
            table.functions,
            table.classes,
            table.members,
            table.labels,
            table.keywords,
            table.pinned,
        )
        for role, paths in enumerate(roles):
            for kind, path in self.by_id(paths).items():
                self.roles.setdefault(kind, []).append((role, selector(path)))
        self.functions = set(self.by_id(table.functions))
        self.classes = set(self.by_id(table.classes))
        self.scopes = self.ids(table.scopes) | self.functions | self.classes
        self.roles |= {kind: [] for kind in self.scopes - self.roles.keys()}
        self.lists = self.ids(table.lists)
        self.indented = self.ids(table.indented)
        self.interpolations = self.ids(table.interpolations)
        self.identifiers = self.ids(table.identifiers)
        self.names = self.identifiers | self.ids(table.other_names)

        self.careful_actions = [PLAIN] * KINDS
        for action, kinds in (
            (NOTED, {*self.flow, *self.roles, *self.indented}),
            (STATEMENT, self.ids(table.docstrings)),
            (ATOM, self.ids(table.atoms)),
            (UNPARSED, self.ids(table.unparsed)),
            (SKIPPED, self.ids(table.skipped)),
        ):
            for kind in kinds:
                self.careful_actions[kind] = action
        # Without errors the tree has no made-up, empty leaves, so the commonest leaves need no second look.
        self.actions = self.careful_actions.copy()
        for kind, name in self.kinds.items():
            if kind in self.identifiers and self.actions[kind] == PLAIN and name == "identifier":
                self.actions[kind] = IDENTIFIER
            elif kind not in self.named and re.fullmatch(r"[^\s\0\"'`]+", name):
                self.actions[kind] = PUNCTUATION

    def ids(self, names: str) -> set[int]:
        wanted = names.split()
        return {kind for kind in self.named if self.kinds[kind] in wanted}

    def by_id(self, mapping: Mapping[str, T]) -> dict[int, T]:
        return {kind: value for names, value in mapping.items() for kind in self.ids(names)}

    def bound(self, patterns: list[Node]) -> list[Node]:
        """The names that these patterns bind, in source order."""
        if len(patterns) == 1 and patterns[0].kind_id in self.names:
            return patterns
        found, pending = [], patterns[::-1]
        while pending:
            node = pending.pop()
            inside = self.patterns.get(node.kind_id)
            if inside:
                pending += inside(node)[::-1]
            elif node.kind_id in self.names:
                found.append(node)
        return found


load_grammar = cache(Grammar)


def to_bytes(code: str) -> bytes:
    try:
        return code.encode()
    except UnicodeEncodeError:
        return SURROGATE.sub("\ufffd", code).encode()


class Syntax:
    """A parsed snippet. Byte offsets count from the start of `source`, where the code begins at `offset`."""

    def __init__(self, code: str, table: Language) -> None:
        if len(code) > MAX_BYTES or len(data := to_bytes(code)) > MAX_BYTES:
            raise LimitError("too_large", f"the code is larger than the limit of {MAX_BYTES:,} bytes")
        self.table = table
        self.size = len(data)
        self._parse(data)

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
        for atom in self._embedded:  # grows while strings hold strings
            self._walk(self._interpolations(atom))
        source = self.source
        self.texts = [source[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        if b"\r" in source:
            self.texts = [text.replace(b"\r\n", b"\n") for text in self.texts]

    def _parse(self, data: bytes) -> None:
        if b"\r" in data:
            data = LONE_RETURN.sub(b"\n", data)
        for attempt, (entry, prefix, suffix) in enumerate(self.table.readings):
            grammar = load_grammar(self.table, entry)
            source = prefix.encode() + data + suffix.encode()
            root = grammar.parser.parse(source.replace(b"\0", b" ")).root_node  # some lexers stop at NUL
            if attempt and root.has_error:
                continue
            if prefix:
                body = root.descendant_for_byte_range(len(prefix) - 1, len(source))
                if body is None or body.start_byte != len(prefix) - 1:
                    continue  # the code closed the wrapper itself
                top = body.children[1:-1]
            else:
                top = root.children
            self.grammar, self.source, self.offset, self.top = grammar, source, len(prefix), top
            self.broken = root.has_error
            if not self.broken:
                return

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
