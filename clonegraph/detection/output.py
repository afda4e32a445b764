"""Results as terminal text, CSV, JSON and Parquet. Code and file names stay text in each."""

import csv
import io
import json
import math
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph import storage
from clonegraph.detection.files import Snippet
from clonegraph.detection.matches import Match
from clonegraph.detection.search import Findings

CLUSTER_MEMBERS_SHOWN = 6
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")  # noqa: RUF001 (spreadsheets accept the full-width signs too)
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
SIDE_FIELDS = ("path", "name", "first_line", "last_line", "language")
MATCH_FIELDS = {
    "score": pa.float64(),
    "clone": pa.int8(),
    "overlap": pa.float64(),
    "verdict": pa.string(),
    "tokens": pa.int64(),
}


def printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot give orders to the terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def figure(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def common_folder(findings: Findings) -> str:
    """What every path in the results starts with, up to a slash. People are told it once."""
    paths = {snippet.path for match in findings.matches for snippet in (match.a, match.b)}
    folder, slash, _ = os.path.commonprefix(list(paths)).rpartition("/")  # noqa: RUF071
    return folder + slash


def describe_pair(match: Match, threshold: float) -> str:
    lines = [f"A        {match.a.path}", f"B        {match.b.path}"]
    lines.append(
        f"verdict  {match.verdict}" + ("" if match.overlap is None else f": {'' if match.clone else 'not '}a clone")
    )
    if match.score is not None:
        lines.append(f"score    {match.score:.3f}  probability of doing the same thing; a clone from {threshold:.3f}")
    if match.overlap is not None:
        lines.append(f"overlap  {match.overlap:.3f}  shared wording, whatever the variables are called")
    return "\n".join(map(printable, lines))


def describe_rows(matches: Sequence[Match]) -> str:
    rows = [
        (str(row), figure(match.score), str(int(match.clone)), figure(match.overlap, 2), match.verdict)
        for row, match in enumerate(matches, 1)
    ]
    return _aligned([("pair", "score", "clone", "overlap", "verdict"), *rows])


def summary(findings: Findings) -> str:
    """What was searched and what was found, in a few sentences."""
    copies = sum(match.copy for match in findings.matches)
    text = (
        f"Searched {findings.searched:,} {findings.scope.by}s. Pairs found: {copies:,} exact or renamed copies, and "
        f"{len(findings.matches) - copies:,} others with {findings.rank_by} of at least {findings.threshold:.4g}."
    )
    if (rate := findings.false_positive_rate) is not None:
        text += f" That threshold lets through {rate * 100:.2g}% of non-clones on the run's validation data"
        by_chance = f", which here would be about {rate * findings.compared:,.0f} pairs, and more on unfamiliar code."
        text += f"{by_chance} Read from the top." if rate * findings.compared >= 2 else "."
    folder = common_folder(findings)
    return f"{text} Paths are under {folder}" if folder else text


def describe_findings(findings: Findings, top: int) -> str:
    folder = common_folder(findings)

    def place(snippet: Snippet) -> str:
        return str(snippet).removeprefix(folder)

    parts = [textwrap.fill(printable(summary(findings)), 120, break_long_words=False, break_on_hyphens=False)]
    for reason, names in sorted(findings.skipped.items()):
        parts[0] += "\n" + printable(f"Skipped {len(names):,}: {reason}, such as {names[0].removeprefix(folder)}")
    if shown := findings.highlights(top):
        rows = [
            (m.verdict, figure(m.score), figure(m.overlap, 2), str(m.tokens), place(m.a), place(m.b)) for m in shown
        ]
        parts.append(_aligned([("verdict", "score", "overlap", "tokens", "A", "B"), *rows]))
    if len(shown) < len(findings.matches):
        parts.append(f"These are {len(shown)} of {len(findings.matches):,} pairs; --output FILE.csv saves them all.")
    if large := [cluster for cluster in findings.clusters if len(cluster) > 2]:
        lines = [f"Clusters of three or more: {len(large):,}"]
        for cluster in large[: math.ceil(top / CLUSTER_MEMBERS_SHOWN)]:
            rest = len(cluster) - CLUSTER_MEMBERS_SHOWN
            names = [*map(place, cluster[:CLUSTER_MEMBERS_SHOWN]), *([f"and {rest:,} more"] if rest > 0 else [])]
            lines += [printable(f"  {' ' if at else '-'} {name}") for at, name in enumerate(names)]
        parts.append("\n".join(lines))
    if findings.rank_by == "overlap" and shown:
        parts.append(
            "Overlap ranks pairs for you to read; it proves nothing. Honest solutions to short tasks reach 0.9."
        )
    elif not all(match.copy for match in shown):
        parts.append("Doing the same thing is no sign of copying: honest solutions to one task do the same thing.")
    return "\n\n".join(parts)


def match_table(matches: Sequence[Match], clusters: Sequence[Sequence[Snippet]] = ()) -> pa.Table:
    """A row per pair. `cluster` is empty when the two are not in the same one."""
    number_of = {id(snippet): number for number, cluster in enumerate(clusters, 1) for snippet in cluster}
    columns = {
        f"{name}_{side}": pa.array([getattr(getattr(match, side), name) for match in matches])
        for side in "ab"
        for name in SIDE_FIELDS
    }
    for name, kind in MATCH_FIELDS.items():
        columns[name] = pa.array([getattr(match, name) for match in matches]).cast(kind)
    numbers = [(number_of.get(id(match.a)), number_of.get(id(match.b))) for match in matches]
    return pa.table({**columns, "cluster": pa.array([a if a == b else None for a, b in numbers], pa.int64())})


def search_details(findings: Findings) -> dict[str, Any]:
    """What a JSON result holds beside its pairs."""
    return {
        "searched": findings.searched,
        "by": findings.scope.by,
        "rank_by": findings.rank_by,
        "threshold": findings.threshold,
        "false_positive_rate": findings.false_positive_rate,
        "skipped": findings.skipped,
        "clusters": [[{name: getattr(s, name) for name in SIDE_FIELDS} for s in each] for each in findings.clusters],
    }


def write_table(path: Path, table: pa.Table, details: dict[str, Any]) -> None:
    kind = path.suffix.lower()
    if kind == ".parquet":
        with storage.replacing(path) as partial:
            pq.write_table(table, partial)
        return
    rows = table.to_pylist()
    if kind == ".csv":
        text = io.StringIO()
        # Text is always quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside it.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_inert, table.column_names))
        writer.writerows(map(_inert, row.values()) for row in rows)
        storage.write_text(path, text.getvalue())
        return
    rows = [{name: None if cell != cell else cell for name, cell in row.items()} for row in rows]  # JSON has no NaN
    if kind == ".jsonl":
        storage.write_text(path, "".join(json.dumps(row, default=str) + "\n" for row in rows))
    else:
        storage.write_text(path, json.dumps({**details, "pairs": rows}, indent=2, default=str) + "\n")


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
