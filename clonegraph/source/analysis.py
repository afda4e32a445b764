"""One snippet's tokens, data flow, own names and copy keys."""

from bisect import bisect_left
from dataclasses import dataclass, field

from xxhash import xxh3_64_intdigest

from clonegraph.source.flow import SHIFT, data_flow
from clonegraph.source.languages import LANGUAGES, resolve_language
from clonegraph.source.names import Names
from clonegraph.source.plan import plan
from clonegraph.source.structure import describe
from clonegraph.source.syntax import Syntax

SEPARATOR, NAME = b"\xff", b"\xfe"  # neither occurs in UTF-8


@dataclass(slots=True)
class Analysis:
    """A row of the parsed table; docs/languages.md describes the fields."""

    texts: list[bytes] = field(default_factory=list)  # the tokens in UTF-8
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    variables: list[int] = field(default_factory=list)
    edge_to: list[int] = field(default_factory=list)
    edge_from: list[int] = field(default_factory=list)
    problem: str | None = None
    copy_key: int = 0
    renamed_key: int = 0
    structure: dict[str, list[int]] = field(default_factory=dict)

    @property
    def tokens(self) -> list[str]:
        return [text.decode() for text in self.texts]

    @property
    def edges(self) -> list[tuple[int, int]]:
        """(to, from), sorted."""
        return list(zip(self.edge_to, self.edge_from, strict=True))

    @property
    def nodes(self) -> list[int]:
        return sorted({*self.edge_to, *self.edge_from})


def parse(code: str, language: str) -> Syntax:
    return Syntax(code, LANGUAGES.get(language) or LANGUAGES[resolve_language(language)])


def analyse(code: str, language: str, *, structure: bool = False) -> Analysis:
    """Broken code gives whatever can be had, with `problem` set. Code past a limit raises LimitError."""
    syntax = parse(code, language)
    steps = plan(syntax)
    edges, thinned = data_flow(syntax, steps)
    names = Names(syntax)
    numbers = names.numbers()
    count, mask = syntax.count, (1 << SHIFT) - 1
    texts, starts, ends = syntax.texts[:count], syntax.starts[:count], syntax.ends[:count]

    blocks = _blocks(syntax)
    return Analysis(
        texts,
        [start - syntax.offset for start in starts] if syntax.offset else starts,
        [end - syntax.offset for end in ends] if syntax.offset else ends,
        numbers[:count],
        [edge >> SHIFT for edge in edges],
        [edge & mask for edge in edges],
        "empty" if not count else "syntax_error" if syntax.broken else "dense_graph" if thinned else None,
        key(SEPARATOR.join(texts) + blocks),
        key(SEPARATOR.join(_anonymous(syntax, numbers)) + blocks),
        describe(syntax, names, numbers, steps) if structure else {},
    )


def key(data: bytes) -> int:
    return xxh3_64_intdigest(data) - (1 << 63)


def _blocks(syntax: Syntax) -> bytes:
    """Where the blocks that no token marks begin and end."""
    indented, starts, count = syntax.grammar.indented, syntax.starts, syntax.count
    spans = [node.byte_range for node in syntax.noted if node.kind_id in indented] if indented else []
    return SEPARATOR + b"%a" % [bisect_left(starts, offset, 0, count) for span in spans for offset in span]


def _anonymous(syntax: Syntax, numbers: list[int]) -> list[bytes]:
    """The tokens with each own name replaced by its number, inside interpolated strings too."""
    texts = [NAME + b"%d" % number if number else text for text, number in zip(syntax.texts, numbers, strict=True)]
    starts, ends, count = syntax.starts, syntax.ends, syntax.count
    inside: dict[int, list[int]] = {}
    for token in range(count, len(texts)):
        if numbers[token]:
            inside.setdefault(bisect_left(starts, starts[token], 0, count) - 1, []).append(token)
    for string, tokens in inside.items():
        pieces, position = [], starts[string]
        for token in sorted(tokens, key=starts.__getitem__):
            pieces += [syntax.source[position : starts[token]], texts[token], NAME]
            position = ends[token]
        texts[string] = b"".join([*pieces, syntax.source[position : ends[string]]]).replace(b"\r\n", b"\n")
    return texts[:count]
