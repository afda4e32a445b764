"""Edits that let a grammar read valid code on which it fails. They are tried only after a parse error."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

Edit = tuple[int, int, bytes]  # start, end, replacement

# A string or comment that is never closed still matches, so that no text is scanned twice.
C_TEXT = rb"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|(?<![0-9])'(?:\\.|[^'\\\n])*+'?"""
C_PIECE = re.compile(C_TEXT + rb"|[\w$]+|[(),]", re.DOTALL)
C_DIRECTIVE = re.compile(
    rb"(?P<line>^[ \t]*+\#(?:" + C_TEXT + rb"|\\\r?\n|[^\n])*+)|" + C_TEXT, re.DOTALL | re.MULTILINE
)
JAVA_PATTERN = re.compile(
    rb'""".*?(?:"""|\Z)|' + C_TEXT + rb"|(?P<pattern>\b(?:case|instanceof)\b[\w\s.,<>?()\[\]]*)", re.DOTALL
)
PYTHON_PIECE = re.compile(
    rb"""("{3}|'{3})(?:\\.|.)*?(?:\1|\Z)|(["'])(?:\\\r\n|\\.|(?!\2)[^\n])*+\2?|(?P<comment>\#[^\n]*)|\\\r?\n|[][(){}\n]""",
    re.DOTALL,
)


class Edited:
    """A text after its edits, and the way back to the original."""

    def __init__(self, original: bytes, edits: Iterable[Edit]) -> None:
        pieces, position, size = [], 0, 0
        self._starts, self._ends, self._original_ends = [-1], [0], [0]
        for start, end, replacement in sorted(edits):
            pieces += [original[position:start], replacement]
            size += start - position
            self._starts.append(size)
            size += len(replacement)
            self._ends.append(size)
            self._original_ends.append(position := end)
        self.text = b"".join([*pieces, original[position:]])

    def origin(self, offset: int) -> int:
        """Any place inside a replacement stands for the end of what it replaced."""
        edit = bisect_left(self._starts, offset) - 1
        return self._original_ends[edit] + max(offset - self._ends[edit], 0)


def join_bracketed_lines(code: bytes) -> Iterator[Edit]:
    """Python's grammar takes a line inside brackets for the end of the block if it is indented less."""
    depth = 0
    pending: list[Edit] = []
    for piece in PYTHON_PIECE.finditer(code):
        if piece[0] in (b"(", b"[", b"{"):
            depth += 1
        elif piece[0] in (b")", b"]", b"}"):
            depth = max(depth - 1, 0)
            if not depth:  # a bracket that is never closed joins nothing
                yield from pending
                pending = []
        elif depth and (piece[0] == b"\n" or piece["comment"]):
            pending.append((*piece.span(), b" "))


def drop_final_from_patterns(code: bytes) -> Iterator[Edit]:
    """Java's grammar knows no modifiers in `case final Square s`."""
    for piece in JAVA_PATTERN.finditer(code):
        for word in re.finditer(rb"\bfinal\b", piece["pattern"] or b""):
            yield piece.start() + word.start(), piece.start() + word.end(), b" "


def preprocess(code: bytes) -> Iterator[Edit]:
    """The grammars of C and C++ fail on comments and trailing blanks in directives, and on `rep(i, n) sum += i;`."""
    macros, position = _Macros(budget=10_000 + 8 * len(code)), 0
    for directive in C_DIRECTIVE.finditer(code):
        if directive["line"]:
            yield from macros.calls(code, position, directive.start())
            start, position = directive.start(), directive.start() + len(directive[0].rstrip())
            pieces = C_PIECE.finditer(code, start, position)
            comments = [(*piece.span(), b" ") for piece in pieces if piece[0].startswith((b"/*", b"//"))]
            if comments and comments[-1][1] == position:
                position = start + len(code[start : comments.pop()[0]].rstrip())
            yield from comments
            if code[position : directive.end()] not in (b"", b"\r"):
                yield position, directive.end(), b"\n"
            macros.read(Edited(code[start:position], [(a - start, b - start, c) for a, b, c in comments]).text)
            position = directive.end()
    yield from macros.calls(code, position, len(code))


class _Macros:
    """The macros that stand for part of a statement. The others read as names and calls, and are left alone."""

    DEFINITION = re.compile(rb"\s*#\s*(?:undef|define)\s+(\w++)(?:\(([\w\s,]*)\)|(?!\())([^#]*)")
    PART = re.compile(rb"(?:for|while|if|else|do|return|__attribute__)\b|[<>,=]|\Z|.*[;{}]", re.DOTALL)
    MAX_DEPTH = 8

    def __init__(self, budget: int) -> None:
        self.budget = budget  # of bytes scanned and written: macros can multiply one another
        self.defined: dict[bytes, tuple[list[bytes] | None, bytes]] = {}

    def read(self, line: bytes) -> None:
        if found := self.DEFINITION.fullmatch(re.sub(rb"\\\r?\n", b" ", line)):
            name, parameters, body = found[1], found[2], found[3].strip()
            self.defined.pop(name, None)
            is_part = self.PART.match(body) or re.split(rb"\W", body, maxsplit=1)[0] in self.defined
            if is_part and b"undef" not in line[: found.start(1)]:
                self.defined[name] = (None if parameters is None else re.findall(rb"\w+", parameters), body)

    def calls(self, code: bytes, position: int, end: int, inside: tuple[bytes, ...] = ()) -> Iterator[Edit]:
        while self.defined and self.budget > 0 and (word := C_PIECE.search(code, position, end)):
            name, position = word[0], word.end()
            if name not in self.defined or name in inside or len(inside) > self.MAX_DEPTH:
                continue
            parameters, body = self.defined[name]
            if parameters is not None:
                arguments, stop = self._arguments(code, position, end)
                if len(arguments) != max(len(parameters), 1):
                    continue
                values, position = dict(zip(parameters, arguments, strict=False)), stop
                uses = [(*each.span(), values[each[0]]) for each in C_PIECE.finditer(body) if each[0] in values]
                self.budget -= sum(len(value) for _, _, value in uses)
                body = Edited(body, uses if self.budget > 0 else []).text
            self.budget -= len(body)
            body = Edited(body, self.calls(body, 0, len(body), (*inside, name))).text
            if self.budget > 0:
                yield word.start(), position, body + b" "

    def _arguments(self, code: bytes, start: int, end: int) -> tuple[list[bytes], int]:
        arguments, depth = [], 0
        for piece in C_PIECE.finditer(code, start, end):
            self.budget -= 1
            if not depth and (piece[0] != b"(" or code[start : piece.start()].strip()):
                break
            if depth == 1 and piece[0] in (b",", b")"):
                arguments.append(code[start : piece.start()])
            if (depth, piece[0]) in ((0, b"("), (1, b",")):
                start = piece.end()
            depth += (piece[0] == b"(") - (piece[0] == b")")
            if not depth:
                return arguments, piece.end()
        return [], start
