"""Results as CSV, JSON, Parquet and SARIF. Code and file names stay text in each."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph import storage
from clonegraph.detection.files import Snippet
from clonegraph.detection.findings import Findings
from clonegraph.detection.matches import Match
from clonegraph.detection.walking import is_notebook
from clonegraph.spreadsheets import write_csv

SIDE_FIELDS = ("path", "name", "first_line", "last_line", "language")
MATCH_FIELDS = {
    "score": pa.float64(),
    "clone": pa.int8(),
    "overlap": pa.float64(),
    "verdict": pa.string(),
    "tokens": pa.int64(),
}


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
    added = {
        "similarity": pa.array([match.similarity for match in matches], pa.float64()),
        "differences": pa.array(["\n".join(match.differences) for match in matches], pa.string()),
    }
    numbers = [(number_of.get(id(match.a)), number_of.get(id(match.b))) for match in matches]
    return pa.table({**columns, "cluster": pa.array([a if a == b else None for a, b in numbers], pa.int64()), **added})


def search_details(findings: Findings) -> dict[str, Any]:
    """What a JSON result holds beside its pairs."""
    return {
        "searched": findings.searched,
        "by": findings.scope.by,
        "rank_by": findings.rank_by,
        "threshold": findings.threshold,
        "false_positive_rate": findings.false_positive_rate,
        "skipped": findings.skipped,
        "unread": findings.unread,
        "notes": findings.notes,
        "submissions": [each._asdict() for each in findings.standings],
        "clusters": [[{name: getattr(s, name) for name in SIDE_FIELDS} for s in each] for each in findings.clusters],
    }


def write_table(path: Path, table: pa.Table, details: dict[str, Any]) -> None:
    kind = path.suffix.lower()
    if kind == ".parquet":
        with storage.replacing(path) as partial:
            pq.write_table(table, partial)
        return
    if kind == ".csv":
        write_csv(path, table)
        return
    rows = table.to_pylist()
    rows = [{name: None if cell != cell else cell for name, cell in row.items()} for row in rows]  # JSON has no NaN
    if kind == ".jsonl":
        storage.write_text(path, "".join(json.dumps(row, default=str) + "\n" for row in rows))
    else:
        storage.write_text(path, json.dumps({**details, "pairs": rows}, indent=2, default=str) + "\n")


def write_sarif(path: Path, matches: Sequence[Match], notes: Sequence[str]) -> None:
    """For code scanning services, which show each result at its A side and link to its B side."""
    rules = {match.verdict: match.verdict.replace(" ", "-") for match in matches}
    results = [
        {
            "ruleId": rules[match.verdict],
            "level": "warning",
            "message": {"text": f"{match.verdict.capitalize()}, {match.tokens:,} tokens: see [the other place](1)."},
            "locations": [_location(match.a)],
            "relatedLocations": [{"id": 1, **_location(match.b)}],
        }
        for match in matches
    ]
    described = [{"id": rule, "shortDescription": {"text": verdict.capitalize()}} for verdict, rule in rules.items()]
    notifications = [{"level": "note", "message": {"text": re.sub(r"([][\\])", r"\\\1", note)}} for note in notes]
    run = {
        "tool": {"driver": {"name": "clonegraph", "rules": described}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    storage.write_json(path, {"$schema": schema, "version": "2.1.0", "runs": [run]})


def _location(snippet: Snippet) -> dict[str, Any]:
    uri = Path(snippet.path).as_uri() if Path(snippet.path).is_absolute() else quote(snippet.path)
    location: dict[str, Any] = {"artifactLocation": {"uri": uri}}
    if not is_notebook(snippet.path) and snippet.code:  # a notebook's lines are not those of its file
        location["region"] = {"startLine": snippet.first_line, "endLine": snippet.last_line}
    return {"physicalLocation": location}
