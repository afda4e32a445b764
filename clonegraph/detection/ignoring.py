"""Which paths a search leaves out: git's ignore patterns, --exclude, and the folders of tools.

The patterns are matched here because a zip has no repository to ask, and because pathspec's verdict on a folder
differs from git's.
"""

import codecs
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from unicodedata import normalize

LIBRARY_FOLDERS = ".venv node_modules site-packages"
TOOL_FOLDERS = f"{LIBRARY_FOLDERS} .git .hg .svn __pycache__ .ipynb_checkpoints __MACOSX"
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta/"}
ENVIRONMENT_FOLDERS = {"bin/", "Scripts/", "lib/", "Lib/", "lib64", "lib64/", "include/", "Include/", "share/"}

PIECE = re.compile(rb"\*+|\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^]\\])*+\]|.", re.DOTALL)
SET_MEMBER = re.compile(rb"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
NAMED_SETS = {
    **{b"alnum": b"a-zA-Z0-9", b"alpha": b"a-zA-Z", b"blank": b" \t", b"cntrl": b"\0-\x1f\x7f", b"digit": b"0-9"},
    **{b"graph": b"!-~", b"lower": b"a-z", b"print": b" -~", b"punct": rb"!-/:-@\[-`{-~", b"space": b" \t\n\r"},
    **{b"upper": b"A-Z", b"xdigit": b"0-9a-fA-F"},
}
NEVER = b"(?!)"  # git passes over a malformed pattern, such as a Windows user's `build\`


def belongs_to_a_tool(name: str) -> bool:
    return name.rstrip("/") in TOOL_FOLDERS.split() or name.startswith("._")


@dataclass(frozen=True)
class Patterns:
    """The .gitignore files from a place down to one folder. A folder's path ends in a slash."""

    rules: tuple[tuple[re.Pattern[bytes], bool], ...] = ()

    @classmethod
    def of_globs(cls, globs: Iterable[str]) -> "Patterns":
        """As lines of a .gitignore, but a glob matches at any depth unless it starts with `/` or `./`."""
        lines = []
        for glob in globs:
            sign, glob = "!" * glob.startswith("!"), glob.removeprefix("!").replace(os.sep, "/")
            lines.append(
                sign + (glob.removeprefix(".") if glob.startswith(("/", "./")) else f"**/{glob.removeprefix('*/')}")
            )
        return cls().extended("", os.fsencode("\n".join(lines)))

    def extended(self, folder: str, gitignore: bytes) -> "Patterns":
        rules = []
        for line in re.split(rb"\r?\n", gitignore.removeprefix(codecs.BOM_UTF8) + b"\n"):
            kept = line.rstrip(b" ")
            escapes = len(kept) - len(kept.rstrip(b"\\"))
            if kept and not kept.startswith(b"#"):
                pattern = line[: len(kept) + escapes % 2].removeprefix(b"!")
                expression = re.escape(_bytes(folder)) + _path_expression(pattern)
                rules.append((re.compile(expression, re.DOTALL), not line.startswith(b"!")))
        return Patterns((*self.rules, *rules))

    def ignores(self, *names: str) -> bool:
        """The last pattern that matches one of a path's names decides. Its folders are the caller's to ask about."""
        encoded = [_bytes(name) for name in names]
        return next((ignored for rule, ignored in reversed(self.rules) if any(map(rule.fullmatch, encoded))), False)


class Listed:
    """Only what git has listed is kept."""

    def __init__(self, folder: str, paths: Collection[str]) -> None:
        kept = {folder + path[: end.start()] for path in paths for end in re.finditer(r"/|\Z", path)}
        self.kept = {normalize("NFC", path) for path in kept}  # on macOS, git and the disk may spell é differently

    def ignores(self, name: str) -> bool:
        return normalize("NFC", name.removesuffix("/")) not in self.kept


def _bytes(name: str) -> bytes:
    return name.encode(errors="surrogateescape")  # git's `?` is one byte


def _path_expression(pattern: bytes) -> bytes:
    only_folders, pattern = pattern.endswith(b"/"), pattern.removesuffix(b"/")
    pattern = pattern.removeprefix(b"/") if b"/" in pattern else b"**/" + pattern
    names: list[list[bytes]] = [[]]
    for piece in PIECE.findall(pattern):
        if piece in (b"/", rb"\/"):
            names.append([])
        else:
            names[-1].append(piece)
    any_depth = [len(name) == 1 and name[0].startswith(b"**") for name in names]
    parts = [None if deep else _name_expression(name) + b"/" for name, deep in zip(names, any_depth, strict=True)]
    if any_depth[-1]:
        parts.append(b"[^/]+/")
    return _joined(parts, b"(?:[^/]+/)*?") + (b"" if only_folders else b"?")


def _name_expression(pieces: list[bytes]) -> bytes:
    parts = [None if piece.startswith(b"*") else _one_byte(piece) for piece in pieces]
    return b"(?=[^/])" + _joined(parts, b"[^/]*?")  # `a/*` must not match the folder `a/` itself


def _joined(parts: list[bytes | None], wildcard: bytes) -> bytes:
    """None is a wildcard. Each but the last takes its first fit for good, so no pattern takes exponential time."""
    runs = [b""]
    for part in parts:
        if part is None:
            runs.append(wildcard)
        else:
            runs[-1] += part
    return runs[0] + b"".join(b"(?>%s)" % run for run in runs[1:-1]) + (runs[-1] if len(runs) > 1 else b"")


def _one_byte(piece: bytes) -> bytes:
    if len(piece) == 1:
        return {b"?": b"[^/]", b"[": NEVER, b"\\": NEVER}.get(piece, re.escape(piece))
    if piece.startswith(b"\\"):
        return re.escape(piece[1:])
    negated, members = piece[1] in b"!^", b""
    for name, first, last in SET_MEMBER.findall(piece[1 + negated : -1]):
        if name and name not in NAMED_SETS:
            return NEVER
        members += NAMED_SETS[name] if name else re.escape(first) + b"-" + re.escape(max(first, last))
    return b"(?!/)[%s%s]" % (b"^" * negated, members)
