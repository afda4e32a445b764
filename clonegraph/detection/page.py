"""The HTML report: pairs side by side, with the regions that match marked."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from clonegraph import pages, storage
from clonegraph.detection import overlap
from clonegraph.detection.matches import Match
from clonegraph.detection.output import common_folder, figure, summary
from clonegraph.detection.search import Findings
from clonegraph.detection.snippets import Tokenised, tokenise

MARKED_RUN = 12  # the fewest tokens in a row that are marked as matching
MAX_BYTES_SHOWN = 100_000
NAMES_LISTED = 200
PLAIN, MATCHING, STARTER = range(3)

Line = tuple[int, list[tuple[int, str]]]  # its number, and its pieces of text, each with its kind


def write_page(path: Path, matches: Sequence[Match], starter: Sequence[int], findings: Findings | None = None) -> None:
    texts = list(tokenise([side for match in matches for side in (match.a, match.b)], starter))
    pairs = [
        (match, [(match.a, marked_lines(a, b)), (match.b, marked_lines(b, a))])
        for match, a, b in zip(matches, texts[::2], texts[1::2], strict=True)
    ]
    page = pages.render(
        "detection/matches.html",
        pairs=pairs,
        findings=findings,
        summary=summary(findings) if findings else "",
        folder=common_folder(findings) if findings else "",
        has_starter=bool(starter),
        figure=figure,
        run_length=MARKED_RUN,
        listed=NAMES_LISTED,
    )
    storage.write_text(path, page)


def marked_lines(text: Tokenised, other: Tokenised) -> list[Line]:
    """The lines of `text`, cut where runs of tokens that `other` also has begin and end."""
    shared = overlap.run_hashes(other.ids, MARKED_RUN)[overlap.whole_runs(other.own, MARKED_RUN)]
    token_kinds = np.where(text.own, overlap.covered(text.ids, np.unique(shared), MARKED_RUN) * MATCHING, STARTER)
    kinds = np.full(len(text.source), PLAIN, np.uint8)  # per byte
    previous_end, previous_kind = 0, PLAIN
    for start, end, kind in zip(text.row["starts"], text.row["ends"], token_kinds, strict=True):
        joins = kind == previous_kind and not text.source[previous_end:start].strip(b" \t")
        kinds[previous_end if joins else start : end] = kind
        previous_end, previous_kind = end, kind

    lines: list[Line] = []
    at = 0
    for number, line in enumerate(text.source[:MAX_BYTES_SHOWN].rstrip().split(b"\n"), text.snippet.first_line):
        pieces = groupby(zip(kinds[at : at + len(line)].tolist(), line, strict=True), key=lambda cell: cell[0])
        lines.append((number, [(kind, bytes(b for _, b in cells).decode(errors="replace")) for kind, cells in pieces]))
        at += len(line) + 1
    if len(text.source) > MAX_BYTES_SHOWN:
        lines[-1][1].append((PLAIN, f" [the rest, to line {text.snippet.last_line}, is compared but not shown]"))
    return lines
