"""The HTML reports: pairs side by side with what they share marked, and for a class the ranked students first."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clonegraph import pages, storage
from clonegraph.detection import edits, terminal
from clonegraph.detection.findings import Findings
from clonegraph.detection.matches import SAME, Match
from clonegraph.detection.snippets import SPELLINGS, STARTER, Text, covered, masked, runs

MARKED_RUN = 12  # the fewest tokens in a row that are marked as matching
MAX_BYTES_SHOWN = 100_000
NAMES_LISTED = 200
CONTEXT, LONG_FROM = 3, 60  # in code of more lines, only so many are shown around what is marked
PLAIN, MATCHING, GIVEN, CHANGED = range(4)

Line = tuple[int | None, list[tuple[int, str]]]  # its number, and its pieces of text, each with its kind


class Panel(NamedTuple):
    text: Text
    lines: list[Line]


def write_page(path: Path, matches: Sequence[Match], findings: Findings | None = None) -> None:
    folder = terminal.common_folder(findings) if findings else ""
    anchors: dict[object, int] = {}
    for number, match in enumerate(matches, 1):
        anchors.setdefault(frozenset((match.a.path, match.b.path)), number)
    page = pages.render(
        "detection/class.html" if findings and findings.spread is not None else "detection/matches.html",
        pairs=[(match, _panels(match)) for match in matches],
        findings=findings,
        summary=terminal.summary(findings) if findings else "",
        folder=folder,
        anchor=lambda *paths: anchors.get(frozenset(paths)),
        has_starter=any((text.profile.words & STARTER).any() for m in matches for side in m.texts for text in side),
        has_scores=any(match.score is not None for match in matches),
        caution=terminal.SAME_IS_NO_COPY if any(m.verdict == SAME for m in matches) else terminal.READ_THE_CODE,
        terminal=terminal,
        run_length=MARKED_RUN,
        listed=NAMES_LISTED,
    )
    storage.write_text(path, page)


def _panels(match: Match) -> list[tuple[Panel, Panel]]:
    """The files to show side by side: each that shares something, beside the one that it shares the most with."""
    ours, theirs = match.texts
    if len(ours) == len(theirs) == 1:
        pairs = [(0, 0)]
    else:
        sets = [
            [np.unique(runs(masked(text.profile.own_words), MARKED_RUN)[1]) for text in side] for side in match.texts
        ]
        shared = np.array([[len(np.intersect1d(a, b, assume_unique=True)) for b in sets[1]] for a in sets[0]])
        best = {
            *enumerate(shared.argmax(axis=1).tolist()),
            *((a, b) for b, a in enumerate(shared.argmax(axis=0).tolist())),
        }
        pairs = sorted(best, key=lambda pair: (-shared[pair], pair))
        pairs = [pair for pair in pairs if shared[pair] >= MARKED_RUN] or pairs[:1]
    panels = []
    for a, b in ((ours[i], theirs[j]) for i, j in pairs):
        changed = edits.changed_words(a, b) if match.has_edits else (False, False)
        panels.append((Panel(a, _lines(a, _kinds(a, b, changed[0]))), Panel(b, _lines(b, _kinds(b, a, changed[1])))))
    return panels


def _kinds(text: Text, other: Text, changed: np.ndarray | bool) -> np.ndarray:
    """For each word of `text`."""
    kinds = np.where(text.profile.counted, PLAIN, np.where(text.profile.words & STARTER, GIVEN, PLAIN))
    own = text.profile.own_words
    for spell in SPELLINGS:
        starts, hashes = runs(spell(own), MARKED_RUN)
        starts = starts[np.isin(hashes, runs(spell(other.profile.own_words), MARKED_RUN)[1])]
        kinds[np.flatnonzero(text.profile.counted)[covered(len(own), starts, starts + MARKED_RUN)]] = MATCHING
    return np.where(changed, CHANGED, kinds)


def _lines(text: Text, word_kinds: np.ndarray) -> list[Line]:
    source = text.source[:MAX_BYTES_SHOWN]
    kinds = np.full(len(source), PLAIN, np.uint8)  # per byte
    previous_end, previous_kind = 0, PLAIN
    shown = np.count_nonzero(text.profile.spans[:, 0] < len(source))
    for (start, end), kind in zip(text.profile.spans[:shown].tolist(), word_kinds[:shown].tolist(), strict=True):
        joins = kind == previous_kind and not source[previous_end:start].strip(b" \t")
        kinds[previous_end if joins else start : end] = kind
        previous_end, previous_kind = end, kind

    lines: list[Line] = []
    at = 0
    for number, line in enumerate(source.rstrip().split(b"\n"), text.snippet.first_line):
        pieces = groupby(zip(kinds[at : at + len(line)].tolist(), line, strict=True), key=itemgetter(0))
        lines.append((number, [(kind, bytes(b for _, b in cells).decode(errors="replace")) for kind, cells in pieces]))
        at += len(line) + 1
    lines = _around_marks(lines)
    if len(text.source) > MAX_BYTES_SHOWN:
        lines.append((None, [(GIVEN, f"[the rest, to line {text.snippet.last_line}, is compared but not shown]")]))
    return lines


def _around_marks(lines: list[Line]) -> list[Line]:
    is_marked = np.array([any(kind in (MATCHING, CHANGED) for kind, _ in pieces) for _, pieces in lines])
    if len(lines) < LONG_FROM or not is_marked.any():
        return lines
    kept: list[Line] = []
    is_near = np.convolve(is_marked, np.ones(2 * CONTEXT + 1), "same") > 0
    for near, group in groupby(zip(is_near.tolist(), lines, strict=True), key=itemgetter(0)):
        some = [line for _, line in group]
        kept += some if near or len(some) <= CONTEXT else [(None, [(GIVEN, f"[{len(some):,} lines with no match]")])]
    return kept
