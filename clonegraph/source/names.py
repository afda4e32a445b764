"""Which tokens are names that the program itself defines, and so could be renamed without changing what it does."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

from clonegraph.source.grammar import CLASS, FUNCTION, IMPORT, KEYWORD, LABEL, MEMBER, PINNED, VARIABLE
from clonegraph.source.rules import words
from clonegraph.source.syntax import Syntax

CHAIN = 6  # how far back `a.b.c.d` is followed to its root
NAMED_OUTSIDE = {FUNCTION, CLASS}  # their names belong to the scope around them
OVERRIDES = {b"Override", b"override"}
OPENERS, CLOSERS = {b"(", b"{", b"["}, {b")", b"}", b"]"}


class Names:
    """The definitions of a snippet, by name. Scopes matter only where a program reuses a library's name."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.texts = syntax.texts
        self.accessors, self.selves = words(syntax.table.accessors), words(syntax.table.selves)
        self.plain: set[bytes] = set()  # reached by a bare name
        self.members: set[bytes] = set()  # reached through an object
        self.functions: set[bytes] = set()
        self.classes: set[bytes] = set()
        self.imports: set[bytes] = set()
        self.pinned: set[bytes] = set(self.selves | words(syntax.table.reserved))
        self.labels: set[int] = set()  # tokens
        self.keywords: set[int] = set()
        self.definitions: dict[int, int] = {}  # token -> role
        self.shadows: dict[bytes, list[tuple[int, int]]] = {}  # a builtin's name -> byte ranges where it is taken
        self.globals: set[bytes] = set()
        self.elsewhere: set[bytes] = set()  # defined by another file of the program
        self._collect()

    def _collect(self) -> None:
        syntax, grammar, texts = self.syntax, self.syntax.grammar, self.texts
        starts, count = syntax.starts, syntax.count
        embedded = {starts[token]: token for token in range(count, len(starts))}
        builtins, definitions = words(syntax.table.builtins), self.definitions
        file = (0, len(syntax.source) + 1, False)
        scopes = [file]  # (start, end, is a class)
        for node in syntax.noted:
            kind = node.kind_id
            roles = grammar.roles.get(kind)
            if roles is None:
                continue
            outer = inner = file
            if len(scopes) > 1:
                start = node.start_byte
                while not scopes[-1][0] <= start < scopes[-1][1]:
                    scopes.pop()
                outer = inner = scopes[-1]
            if kind in grammar.scopes:
                scopes.append(inner := (node.start_byte, node.end_byte, kind in grammar.classes))
            for role, select in roles:
                scope = outer if role in NAMED_OUTSIDE else inner
                for leaf in grammar.bound(select(node)):
                    offset = leaf.start_byte
                    token = embedded[offset] if offset in embedded else bisect_left(starts, offset, 0, count)
                    if token == len(starts) or starts[token] != offset or (syntax.broken and leaf.is_missing):
                        continue
                    name = texts[token]
                    simple = role == VARIABLE and not scope[2] and texts[token - 1] not in self.accessors
                    if simple and name not in builtins and name[:2] != b"__":
                        definitions[token] = role
                        self.plain.add(name)
                        if scope is file:
                            self.globals.add(name)
                    elif self._define(token, role, in_class=scope[2]) and name in builtins:
                        ranges = self.shadows.setdefault(name, [])
                        ranges.append(scope[:2] if scope is not file else (0, 0))
                        if scope is file:
                            # Until this definition has run, as in `sum = sum(a)`, the name is still the builtin.
                            value = node.child_by_field_name("right") if role == VARIABLE else None
                            ranges.append((value.end_byte if value else offset, file[1]))
        for name, ranges in self.shadows.items():
            if (0, 0) in ranges:  # functions run later, wherever they stand
                ranges += [node.byte_range for node in syntax.noted if node.kind_id in grammar.functions]
            self.shadows[name] = merged(ranges)

    def _define(self, token: int, role: int, in_class: bool) -> bool:
        """Record one selected leaf. True if it makes a bare name the program's own."""
        texts, table = self.texts, self.syntax.table
        name = texts[token]
        if role in (LABEL, KEYWORD):
            (self.labels if role == LABEL else self.keywords).add(token)
            return False
        if role == PINNED:
            self.pinned.update(sigil + name.lstrip(b":$") for sigil in (b"", b"$", b"@"))
            return False
        if role == VARIABLE and token > 1 and texts[token - 1] in self.accessors:
            if texts[token - 2] not in self.selves:
                return False
            role = MEMBER
        self.definitions[token] = role
        if role == FUNCTION:
            self.functions.add(name)
        elif role == CLASS:
            self.classes.add(name)
        elif role == IMPORT:
            self.imports.add(name)
        member = in_class or role == MEMBER or (token > 0 and texts[token - 1] in self.accessors)
        if member:
            self.members.add(name)
        if (member or role == FUNCTION) and name in words(table.hooks):
            self.pinned.add(name)
        if name.startswith(b"__") and (name.endswith(b"__") or (role == FUNCTION and not table.indented)):
            self.pinned.add(name)
        if role == FUNCTION and member and OVERRIDES.intersection(texts[max(token - 5, 0) : token]):
            self.pinned.add(name)
        if member and not table.implicit_self and (role == MEMBER or name in words(table.builtins)):
            return False
        self.plain.add(name)
        return True

    def numbers(self) -> list[int]:
        """For each token, 0 or its name's number by first appearance."""
        texts, accessors, definitions = self.texts, self.accessors, self.definitions
        own = (self.plain | self.members) - self.pinned
        candidates = [token for token in self.syntax.values if texts[token] in own]
        if self.members:
            unclear = self._unclear_members(candidates)
            unclear |= self.members.intersection(texts[token] for token in self.labels)  # `o.x` may be `{x: 1}`'s
            candidates = [token for token in candidates if texts[token] not in unclear]
        labels = self.labels | self._foreign_keywords(candidates) if self.keywords else self.labels
        simple = self.plain.difference(self.shadows) if self.syntax.table.callable_variables else ()
        numbers = [0] * len(texts)
        seen: dict[bytes, int] = {}
        for token in candidates:
            name = texts[token]
            if token in labels:
                continue
            if token not in definitions:
                if token and texts[token - 1] in accessors:
                    if not self._is_own_member(token):
                        continue
                elif name not in simple and not self._is_own_bare(token):
                    continue
            numbers[token] = seen.get(name) or seen.setdefault(name, len(seen) + 1)
        return numbers

    def _is_own_bare(self, token: int) -> bool:
        name = self.texts[token]
        if token in self.keywords:
            return True
        if not self.syntax.table.callable_variables and self.texts[token + 1 : token + 2] == [b"("]:
            return name in self.functions or name in self.classes
        if name in self.shadows:
            ranges, offset = self.shadows[name], self.syntax.starts[token]
            index = bisect_right(ranges, offset, key=itemgetter(0))
            return index > 0 and offset < ranges[index - 1][1]
        return name in self.plain

    def _is_own_member(self, token: int) -> bool:
        """A member that the program defines, unless it is reached from a library's name, as in `Math.max`."""
        texts = self.texts
        if texts[token] not in self.members:
            return texts[token] in self.elsewhere  # `lexer.pieces`
        root = token - 2
        for _ in range(CHAIN):
            if root < 2 or texts[root - 1] not in self.accessors:
                break
            root -= 2
        name = texts[root]
        if name in self.imports:
            return False
        return name in self.plain or name in self.members or name in self.selves or not _is_name(name)

    def _unclear_members(self, candidates: list[int]) -> set[bytes]:
        """Members named like a library's and used on an object of unknown type: `x.size()` could be either."""
        texts = self.texts
        doubtful = self.members & words(self.syntax.table.library_members)
        if not doubtful:
            return doubtful
        objects = set(self.selves | self.classes)
        for token in candidates:
            if texts[token] in self.classes:
                # `Stack s`, `Stack *s`, `s = Stack(` and `s = new Stack(`
                objects.update(texts[after] for after in (token + 1, token + 2) if self._is_variable(after, token))
                before = token - 1 - (texts[token - 1] == b"new")
                if before > 0 and texts[before] in (b"=", b":="):
                    objects.add(texts[before - 1])
        return {
            texts[token]
            for token in candidates
            if texts[token] in doubtful
            and texts[token - 1] in self.accessors
            and texts[token - 2] not in objects
            and self._is_own_member(token)
        }

    def _is_variable(self, token: int, of_type: int) -> bool:
        return self.definitions.get(token) == VARIABLE and (token == of_type + 1 or self.texts[token - 1] in b"*&")

    def _foreign_keywords(self, candidates: list[int]) -> set[int]:
        """A keyword argument follows its parameter's name only in a call to one of the program's own functions."""
        foreign = self.keywords.intersection(candidates)
        if foreign and (self.functions or self.classes):
            texts, callees = self.texts, [False]
            for token, text in enumerate(texts):
                if text in OPENERS:
                    callees.append(text == b"(" and self._is_own_callee(token - 1))
                elif text in CLOSERS and len(callees) > 1:
                    callees.pop()
                elif callees[-1]:
                    foreign.discard(token)
        return foreign

    def _is_own_callee(self, token: int) -> bool:
        name = self.texts[token]
        if token < 0 or not (name in self.classes or name in self.functions):
            return False
        return self.texts[token - 1] not in self.accessors or self._is_own_member(token)


def share_definitions(files: list[Names]) -> None:
    """Make the functions, classes, members and globals of each file own names in the others, imported or not."""
    functions, classes, members, bare = (set[bytes]() for _ in range(4))
    for file in files:
        private = file.pinned | words(file.syntax.table.builtins)
        functions |= file.functions - private
        classes |= file.classes - private
        members |= file.members - file.pinned
        bare |= (file.functions | file.classes | file.globals) - private
    for file in files:
        used = set(file.texts) - file.selves - words(file.syntax.table.reserved)
        file.elsewhere = (bare & used) - file.plain
        file.pinned -= bare & used
        file.plain |= file.elsewhere
        file.functions |= functions & used
        file.classes |= classes & used
        file.members |= members & used


def _is_name(text: bytes) -> bool:
    first = text[:1]
    return (first.isalpha() or first in b"_$@#" or first >= b"\x80") and text[-1:] not in b"\"'"


def merged(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
