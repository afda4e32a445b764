"""What a search for copies needs of files: tokens, own names and boilerplate, from one parse and with no data flow."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from clonegraph.source.analysis import Analysis, parse, refused, tokenised
from clonegraph.source.functions import cut_functions, hidden_lines
from clonegraph.source.limits import LimitError
from clonegraph.source.names import Names, merged, share_definitions
from clonegraph.source.syntax import Syntax

# Both are matched against tokens joined by spaces.
NO_REAL_BODY = re.compile(
    rb"(\{ ?)?(pass|\.\.\.|(raise|throw new) (NotImplemented|UnsupportedOperation)\w*( [(,].*)?"
    rb"|(todo|unimplemented) ! \(.*)?( ?[;}])*",
    re.DOTALL,
)
REQUIRE = re.compile(
    rb"((const|let|var) [^=]*= )?(require|include)(_once|_relative)? (\( )?([\"']).*\6( \))?( \. \w+)*( ;)?"
)
REQUIRING = {b"require", b"require_once", b"require_relative", b"include", b"include_once"}
LONGEST_STUB = 12  # tokens in its body


@dataclass(slots=True)
class Outline:
    """A file or a function. docs/languages.md describes the fields."""

    analysis: Analysis
    boilerplate: list[int] = field(default_factory=list)
    name: str = ""
    code: str = ""
    first_line: int = 1
    body: int = 0


@dataclass(slots=True)
class FileOutline:
    rows: list[Outline]
    problem: str | None
    hidden_lines: int = 0


def outline_functions(code: str, language: str) -> FileOutline:
    try:
        file = parse(code, language, walk=False)
        rows, functions = [], []
        for function, syntax, starts, ends, body in cut_functions(file):
            analysis = tokenised(syntax, Names(syntax).numbers(), starts, ends)
            rows.append(
                Outline(analysis, _boilerplate(syntax), function.name, function.code, function.first_line, body)
            )
            functions.append(function)
    except LimitError as error:
        return FileOutline([], error.cause)
    is_empty = all(node.is_extra for node in file.top)
    return FileOutline(
        rows, "syntax_error" if file.broken else "empty" if is_empty else None, hidden_lines(file, functions)
    )


def outline_files(snippets: Sequence[tuple[str, str]]) -> list[FileOutline]:
    """The files make one program: what one of them defines is an own name in the others."""
    files: list[Names | Analysis] = []
    for code, language in snippets:
        try:
            files.append(Names(parse(code, language)))
        except LimitError as error:
            files.append(refused(code, error))
    if len(files) > 1:
        share_definitions([file for file in files if isinstance(file, Names)])
    rows = [
        Outline(tokenised(file.syntax, file.numbers(), *file.syntax.spans()), _boilerplate(file.syntax))
        if isinstance(file, Names)
        else Outline(file)
        for file in files
    ]
    return [FileOutline([row], row.analysis.problem) for row in rows]


def _boilerplate(syntax: Syntax) -> list[int]:
    """The token ranges of imports, and of functions without a real body."""
    grammar, texts = syntax.grammar, syntax.texts

    def tokens(node: Node) -> tuple[int, int]:
        first = bisect_left(syntax.starts, node.start_byte, 0, syntax.count)
        return first, bisect_left(syntax.starts, node.end_byte, first, syntax.count)

    def is_stub(body: Node | None) -> bool:
        first, end = tokens(body) if body else (0, 0)
        return end - first <= LONGEST_STUB and bool(NO_REAL_BODY.fullmatch(b" ".join(texts[first:end])))

    found, function_end = [], 0
    for node in syntax.noted[: syntax.noted_count]:
        kind = node.kind_id
        if kind in grammar.headers:
            found.append(node)
        elif kind in grammar.functions:
            function_end = max(function_end, node.end_byte)
            if grammar.function_names[kind](node) and is_stub(node.child_by_field_name("body")):
                found.append(node.parent if node.parent and node.parent.type == "decorated_definition" else node)
        elif kind in grammar.prototypes and node.start_byte >= function_end and grammar.prototypes[kind](node):
            found.append(node)
    ranges = list(map(tokens, found))
    if not REQUIRING.isdisjoint(texts):
        ranges += [span for span in map(tokens, syntax.top) if REQUIRE.fullmatch(b" ".join(texts[slice(*span)]))]
    return [token for first, end in merged(ranges) if first < end for token in (first, end)]
