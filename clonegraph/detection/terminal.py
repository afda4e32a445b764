"""Results in words and columns, for a person to read."""

import math
import os
import textwrap
from collections.abc import Iterator, Sequence

from clonegraph.cli import printable
from clonegraph.detection.files import Snippet
from clonegraph.detection.findings import Findings
from clonegraph.detection.matches import DIFFERENT, PASTED, SAME, Match

CLUSTER_MEMBERS_SHOWN = 6
DIFFERENCES_SHOWN = 4
PAIR_DIFFERENCES_SHOWN = 40
SAME_IS_NO_COPY = "Doing the same thing does not make a copy: honest solutions to one task do the same thing."
READ_THE_CODE = "Overlap ranks pairs for you to read; it proves nothing. Honest answers to short tasks can be alike."


def figure(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def probability(value: float | None) -> str:
    """A model is never certain, and pairs that it is nearly certain of still differ."""
    if value is None or value < 0.9995:
        return figure(value)
    return figure(value, 1 - math.floor(math.log10(1 - value))) if value < 1 - 1e-6 else ">0.999999"


def common_folder(findings: Findings) -> str:
    """What every path in the results starts with, up to a slash. People are told it once."""
    paths = {snippet.path for match in findings.matches for snippet in (match.a, match.b)}
    paths.update(name for each in findings.standings for name in (each.submission, each.closest))
    folder, slash, _ = os.path.commonprefix(list(paths)).rpartition("/")  # noqa: RUF071
    # In a project, a whole path is what an editor opens and a reviewer knows.
    return "" if findings.scope.by == "block" else folder + slash


def place(snippet: Snippet, folder: str = "") -> str:
    return (str(snippet) if snippet.code else snippet.path).removeprefix(folder)


def describe_pair(match: Match, threshold: float | None) -> str:
    lines = [f"A        {match.a.path}", f"B        {match.b.path}"]
    lines.append(
        f"verdict  {match.verdict}" + ("" if match.overlap is None else f": {'' if match.clone else 'not '}a clone")
    )
    if match.score is not None and threshold is not None:
        meaning = f"probability of doing the same thing; a clone from {threshold:.3f}"
        if match.has_edits:
            meaning = "the model cannot tell what small edits do: read the differences"
        elif match.verdict == DIFFERENT and match.score >= threshold:
            meaning = "not trusted with so little code, boilerplate aside"
        lines.append(f"score    {probability(match.score)}  {meaning}")
    if match.overlap is not None:
        lines.append(f"overlap  {match.overlap:.3f}  shared wording, whatever the variables are called")
    return "\n".join(map(printable, [*lines, *_differences(match, PAIR_DIFFERENCES_SHOWN)]))


def describe_rows(matches: Sequence[Match]) -> str:
    rows = [
        (str(row), probability(match.score), str(int(match.clone)), figure(match.overlap, 2), match.verdict)
        for row, match in enumerate(matches, 1)
    ]
    return _pairs([("pair", "score", "clone", "overlap", "verdict"), *rows], matches)


def summary(findings: Findings) -> str:
    """What was searched and what was found, in a few sentences."""
    identical = sum(match.identical for match in findings.matches)
    pasted = sum(match.verdict == PASTED for match in findings.matches)
    least = probability(findings.threshold) if findings.rank_by == "score" else f"{findings.threshold:g}"
    text = (
        f"Searched {findings.searched:,} {findings.scope.by.replace('block', 'file')}s. "
        f"Pairs found: {identical:,} exact or renamed copies, {f'{pasted:,} pasted blocks, ' * bool(pasted)}and "
        f"{len(findings.matches) - identical - pasted:,} others with {findings.rank_by} of at least {least}."
    )
    if (rate := findings.false_positive_rate) is not None and rate < 1:
        text += (
            f" That threshold lets through at most about {rate * 100:.2g}% of non-clones on the run's validation data."
        )
    folder = common_folder(findings)
    return f"{text} Paths are under {folder}" if folder else text


def omissions(findings: Findings, folder: str = "") -> list[str]:
    """All that was left out or narrowed, a line for each."""
    return [
        *(f"NOT CHECKED  {name.removeprefix(folder)}: {why}" for name, why in findings.unread.items()),
        *findings.notes,
        *(
            f"Skipped {len(names):,}: {reason}, such as {names[0].removeprefix(folder)}"
            for reason, names in sorted(findings.skipped.items())
        ),
    ]


def describe_findings(findings: Findings, top: int) -> str:
    folder = common_folder(findings)
    opening = textwrap.fill(printable(summary(findings)), 120, break_long_words=False, break_on_hyphens=False)
    parts = ["\n".join([opening, *map(printable, omissions(findings, folder))])]
    if shown := findings.highlights(top):
        header = ("verdict", "score", "similarity", "overlap", "tokens", "A", "B")
        rows = [
            (
                *(match.verdict, probability(match.score), figure(match.similarity, 4), figure(match.overlap, 2)),
                *(str(match.tokens), place(match.a, folder), place(match.b, folder)),
            )
            for match in shown
        ]
        has_scores = any(match.score is not None for match in shown)
        parts.append(_pairs([row if has_scores else row[:1] + row[3:] for row in (header, *rows)], shown))
    elif findings.standings:
        a, b, overlap = findings.standings[0]
        both = f"{a.removeprefix(folder)} and {b.removeprefix(folder)}"
        parts.append(printable(f"The closest are {both}, with an overlap of {overlap:.2f}."))
    if len(shown) < len(findings.matches):
        parts.append(f"These are {len(shown)} of {len(findings.matches):,} pairs; --output FILE.csv saves them all.")
    if large := [cluster for cluster in findings.clusters if len(cluster) > 2]:
        lines = [f"Clusters of three or more: {len(large):,}"]
        for cluster in large[: math.ceil(top / CLUSTER_MEMBERS_SHOWN)]:
            names = [place(member, folder) for member in cluster[:CLUSTER_MEMBERS_SHOWN]]
            names += [f"and {len(cluster) - len(names):,} more"] * (len(cluster) > len(names))
            lines += [printable(f"  {' ' if at else '-'} {name}") for at, name in enumerate(names)]
        parts.append("\n".join(lines))
    if findings.rank_by == "overlap" and shown and findings.scope.by in ("file", "submission"):
        parts.append(READ_THE_CODE)
    elif any(match.verdict == SAME for match in shown):
        parts.append(SAME_IS_NO_COPY)
    return "\n\n".join(parts)


def _pairs(rows: Sequence[Sequence[str]], matches: Sequence[Match]) -> str:
    """A header and a row for each match, in columns, with any differences under their row."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    header, *body = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    lines = [header]
    for line, match in zip(body, matches, strict=True):
        lines += [line, *map(printable, _differences(match, DIFFERENCES_SHOWN))]
    return "\n".join(lines)


def _differences(match: Match, most: int) -> Iterator[str]:
    lines = match.differences
    yield from (f"    {line.expandtabs(4)}" for line in lines[:most])
    if len(lines) > most:
        yield f"    and {len(lines) - most:,} more lines that differ"
