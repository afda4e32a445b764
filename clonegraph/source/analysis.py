"""One snippet's tokens, data flow, own names and copy keys."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, compress

from xxhash import xxh3_64_intdigest

from clonegraph.source.flow import data_flow
from clonegraph.source.languages import LANGUAGES, resolve_language
from clonegraph.source.layout import gaps
from clonegraph.source.limits import LimitError
from clonegraph.source.names import Names
from clonegraph.source.plan import Steps, plan, writes
from clonegraph.source.structure import describe
from clonegraph.source.syntax import Syntax, to_bytes
from clonegraph.source.unused import unused_spans

SEPARATOR, NAME = b"\xff", b"\xfe"  # neither occurs in UTF-8


@dataclass(slots=True)
class Analysis:
    """A row of the parsed table; docs/languages.md describes the fields."""

    text: bytes = b""  # the tokens in UTF-8, joined by SEPARATOR
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    variables: list[int] = field(default_factory=list)
    edge_to: list[int] = field(default_factory=list)
    edge_from: list[int] = field(default_factory=list)
    problem: str | None = None
    copy_key: int = 0
    renamed_key: int = 0
    structure: dict[str, list[int]] = field(default_factory=dict)
    unlisted: Collection[int] = ()  # tokens that keep their edges but are left out of `nodes`
    gaps: list[int] = field(default_factory=list)
    unused: list[int] = field(default_factory=list)

    @property
    def tokens(self) -> list[str]:
        return [token.decode() for token in self.text.split(SEPARATOR)] if self.text else []

    @property
    def edges(self) -> list[tuple[int, int]]:
        """(to, from), sorted."""
        return list(zip(self.edge_to, self.edge_from, strict=True))

    @property
    def nodes(self) -> list[int]:
        return sorted({*self.edge_to, *self.edge_from}.difference(self.unlisted))


def parse(code: str, language: str, *, walk: bool = True) -> Syntax:
    return Syntax(code, LANGUAGES.get(language) or LANGUAGES[resolve_language(language)], walk)


def analyse(code: str, language: str, *, structure: bool = False, layout: bool = False) -> Analysis:
    """Broken code gives whatever can be had, with `problem` set. Code past a limit raises LimitError."""
    syntax = parse(code, language)
    steps = plan(syntax)
    sources, thinned = data_flow(syntax, steps)
    names = Names(syntax)
    numbers = names.numbers()

    analysis = tokenised(syntax, numbers, *syntax.spans())
    analysis.edge_to = [token for token in compress(range(syntax.count), sources) for _ in sources[token]]
    analysis.edge_from = list(chain.from_iterable(filter(None, sources)))
    analysis.unused = unused_spans(syntax, numbers)
    if thinned and not analysis.problem:
        analysis.problem = "dense_graph"
    if not syntax.table.lists_constant_targets:
        analysis.unlisted = _constant_targets(steps)
    if structure:
        analysis.structure = describe(syntax, names, numbers, steps)
    if layout:
        analysis.gaps = gaps(syntax)
    return analysis


def tokenised(syntax: Syntax, numbers: list[int], starts: list[int], ends: list[int]) -> Analysis:
    """The part of an analysis that needs no data flow."""
    text, blocks = SEPARATOR.join(syntax.texts[: syntax.count]), _blocks(syntax)
    return Analysis(
        text,
        starts,
        ends,
        numbers[: syntax.count],
        problem="empty" if not syntax.count else "syntax_error" if syntax.broken else None,
        copy_key=key(text + blocks),
        renamed_key=key(SEPARATOR.join(_anonymous(syntax, numbers)) + blocks),
    )


def refused(code: str, error: LimitError) -> Analysis:
    """Keyed by its text, so that refused snippets are not all copies of one another."""
    text_key = key(to_bytes(code))
    return Analysis(problem=error.cause, copy_key=text_key, renamed_key=text_key)


def key(data: bytes) -> int:
    return xxh3_64_intdigest(data) - (1 << 63)


def _constant_targets(steps: Steps) -> list[int]:
    return [token for _, targets, first, last in writes(steps) if first == last > 0 for token in targets]


def _blocks(syntax: Syntax) -> bytes:
    """Where the blocks that no token marks begin and end."""
    indented, starts, count = syntax.grammar.indented, syntax.starts, syntax.count
    spans = [node.byte_range for node in syntax.noted if node.kind_id in indented] if indented else []
    return SEPARATOR + b"%a" % [bisect_left(starts, offset, 0, count) for span in spans for offset in span]


@cache
def _placeholder(number: int) -> bytes:
    return NAME + b"%d" % number


def _anonymous(syntax: Syntax, numbers: list[int]) -> list[bytes]:
    """The tokens with each own name replaced by its number, inside interpolated strings too."""
    texts, starts, ends, count = syntax.texts.copy(), syntax.starts, syntax.ends, syntax.count
    for token in compress(range(len(texts)), numbers):
        texts[token] = _placeholder(numbers[token])
    if len(texts) == count:
        return texts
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
