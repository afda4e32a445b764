"""The figures of the data report, and the lines that tell a user what was left out."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clonegraph.data.arrow import numbers
from clonegraph.data.pool import Part
from clonegraph.data.sampling import count_pairs


def describe_parsing(snippets: pa.Table, parsed: pa.Table) -> dict[str, Any]:
    """By language: snippets that did not parse cleanly, and snippets with no data flow, each by cause."""
    edges = numbers(pc.list_value_length(parsed["edge_to"]))
    kinds = Counter(
        zip(snippets["language"].to_pylist(), parsed["problem"].to_pylist(), (edges == 0).tolist(), strict=True)
    )
    report: dict[str, Any] = {}
    for (language, problem, is_empty), count in sorted(kinds.items(), key=str):
        entry = report.setdefault(language, {"snippets": 0, "problems": Counter(), "empty_graphs": Counter()})
        entry["snippets"] += count
        if problem:
            entry["problems"][problem] += count
        if is_empty:
            entry["empty_graphs"][problem or "no_data_flow"] += count
    return report


def describe_split(part: Part, snippets: np.ndarray, pairs: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    return {
        "snippets": len(snippets),
        "problems": len(np.unique(groups[snippets])) if groups[0] >= 0 else None,
        "available_pairs": sum(count_pairs(part, groups)),
        "pairs": len(pairs),
        "clones": int(np.count_nonzero(pairs[:, 2])),
    }


def spelling_notes(usual: dict[str, str]) -> list[str]:
    spellings = Counter(usual.values())
    if not (varied := [name for name, count in spellings.items() if count > 1]):
        return []
    example = " and ".join(repr(name) for name, spelling in usual.items() if spelling == varied[0])
    return [f"{len(varied):,} problem name(s) have several spellings, such as {example}. Each is one problem."]


def totals(reports: list[dict[str, Any]]) -> dict[str, Any]:
    """The counts of several sources' reports, added up."""

    def added(values: list[Any]) -> Any:
        if isinstance(values[0], dict):
            names = dict.fromkeys(name for value in values for name in value)
            return {name: added([value[name] for value in values if name in value]) for name in names}
        return None if None in values else sum(values)

    data = [report["data"] for report in reports]
    counts = added([{name: each[name] for name in ("rows", "rows_dropped", "snippets")} for each in data])
    return {
        "data": {"name": " + ".join(each["name"] for each in data), **counts},
        "notes": [f"{report['data']['name']}: {note}" for report in reports for note in report["notes"]],
        **added([{name: report[name] for name in ("splits", "parsing")} for report in reports]),
    }


def summary(report: dict[str, Any]) -> str:
    """The report in a few lines."""
    data, leakage = report["data"], report["leakage"]
    lines = [f"Data: {data['name']}, {data['rows']:,} rows, {data['snippets']:,} snippets"]
    for name, split in report["splits"].items():
        counts = [f"{split[key]:,} {key}" for key in ("snippets", "problems", "pairs") if split[key]]
        if removed := leakage["removed"][name]["snippets"]:
            counts.append(f"{removed:,} removed as copies of another split's code")
        if near := leakage["near_duplicates"].get(name, {}).get("snippets"):
            counts.append(f"{near:,} near-duplicates kept")
        lines.append(f"  {name}: {', '.join(counts)}")
    for entry in leakage["left_out"]:
        what = f"{entry['snippets']:,} snippets"
        if entry["problems"]:
            what += f" with {entry['problems']:,} whole problem(s), such as {entry['problem_examples'][0]}"
        lines.append(f"  left out of {entry['split']}, as {entry['cause']}: {what}")
    if dropped := [f"{count:,} {cause.replace('_', ' ')}" for cause, count in data["rows_dropped"].items()]:
        lines.append(f"  rows left out: {', '.join(dropped)}")
    if data["files_ignored"]:
        lines.append(f"  files left out: {data['files_ignored']:,}, such as {data['files_ignored_examples'][0]}")
    return "\n".join(lines + [f"  {note}" for note in report["notes"]])
