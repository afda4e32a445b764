"""A language's parser, with its table indexed by the grammar's kind ids."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import TypeVar

import tree_sitter
from tree_sitter import Node

from clonegraph.source.limits import (
    FREE_READING,
    MAX_HEREDOC_NAMES,
    MAX_INDENTS,
    MAX_NESTING,
    READINGS_PER_BYTE,
    LimitError,
    too_deep,
)
from clonegraph.source.rules import Language, Rule, selector

T = TypeVar("T")
Select = Callable[[Node], list[Node]]

# What the walk does with a kind of node.
PUNCTUATION, IDENTIFIER, PLAIN, NOTED, STATEMENT, ATOM, UNPARSED, SKIPPED = range(8)
# What a selected child is to the program's names.
VARIABLE, IMPORT, FUNCTION, CLASS, MEMBER, LABEL, KEYWORD, PINNED = range(8)

KINDS = 1 << 16  # kind ids are 16 bits, and an error node has the last of them
PIECE = 2048  # bytes handed to the parser at a time
INDENT = re.compile(rb"^(?:[ \t\f\r]|\\\r?\n)++", re.MULTILINE)
COMMENT_RUN = re.compile(rb"^[ \t]*+(?:#[^\n]*+\s++(?=#)){20,}+", re.MULTILINE)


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
        self.patterns: dict[int, Select] = self.selectors(table.patterns)
        self.roles: dict[int, list[tuple[int, Select]]] = {}
        defining = (table.variables, table.imports, table.functions, table.classes, table.members)
        for role, paths in enumerate((*defining, table.labels, table.keywords, table.pinned)):
            for kind, path in self.by_id(paths).items():
                self.roles.setdefault(kind, []).append((role, selector(path)))
        self.functions = set(self.by_id(table.functions))
        self.classes = set(self.by_id(table.classes))
        self.scopes = self.ids(table.scopes) | self.functions | self.classes
        self.roles |= {kind: [] for kind in self.scopes - self.roles.keys()}
        self.function_names = self.selectors({**table.functions, **table.named_lambdas})
        self.lambdas = self.selectors(table.lambdas)
        self.prototypes = self.selectors(table.prototypes)
        self.headers = self.ids(table.headers)
        self.lists = self.ids(table.lists)
        self.indented = self.ids(table.indented)
        self.interpolations = self.ids(table.interpolations)
        self.identifiers = self.ids(table.identifiers)
        self.names = self.identifiers | self.ids(table.other_names)

        self.careful_actions = [PLAIN] * KINDS
        for action, kinds in (
            (NOTED, {*self.flow, *self.roles, *self.indented, *self.headers, *self.prototypes}),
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

    def parse(self, source: bytes) -> Node:
        """Some broken code makes a lexer scan the same text again and again, so what it reads is rationed."""
        source = source.replace(b"\0", b" ")  # some lexers stop at NUL
        if self.table.heredocs and b"<<" in source:
            for line in source.split(b"\n"):
                if sum(len(opener) + 2 for opener in re.findall(self.table.heredocs, line)) > MAX_HEREDOC_NAMES:
                    raise LimitError("too_large", f"a line's heredoc names pass the limit of {MAX_HEREDOC_NAMES} bytes")
        if len(source) <= 2 * PIECE:
            return self.parser.parse(source).root_node
        if self.indented:
            if len(set(INDENT.findall(source))) > MAX_INDENTS:
                raise LimitError("too_deep", f"lines are indented in more than the limit of {MAX_INDENTS} ways")
            # To find the next indent, each comment line would scan all those after it.
            source = COMMENT_RUN.sub(lambda run: run[0].replace(b"\n", b" "), source)
        allowance = FREE_READING + READINGS_PER_BYTE * len(source)

        def read(offset: int, _: object) -> bytes:
            nonlocal allowance
            allowance -= PIECE
            return source[offset : offset + PIECE] if allowance > 0 else b""

        # A parser of its own, since another thread may run while `read` does.
        root = tree_sitter.Parser(self.parser.language).parse(read).root_node
        if allowance <= 0:
            raise LimitError("too_tangled", "the code is too broken to parse in a time in proportion to its size")
        return root

    def ids(self, names: str) -> set[int]:
        wanted = names.split()
        return {kind for kind in self.named if self.kinds[kind] in wanted}

    def by_id(self, mapping: Mapping[str, T]) -> dict[int, T]:
        return {kind: value for names, value in mapping.items() for kind in self.ids(names)}

    def selectors(self, paths: Mapping[str, str]) -> dict[int, Select]:
        return {kind: selector(path) for kind, path in self.by_id(paths).items()}

    def bound(self, patterns: list[Node], depth: int = 0) -> list[Node]:
        """The names that these patterns bind, in source order."""
        if len(patterns) == 1 and patterns[0].kind_id in self.names:
            return patterns
        if depth > MAX_NESTING:
            raise too_deep("patterns")
        found = []
        for node in patterns:
            if inside := self.patterns.get(node.kind_id):
                found += self.bound(inside(node), depth + 1)
            elif node.kind_id in self.names:
                found.append(node)
        return found


load_grammar = cache(Grammar)
