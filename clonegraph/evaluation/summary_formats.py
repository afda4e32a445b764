"""A summary for the terminal and as Markdown, CSV and LaTeX. Names come from users, and stay text in each."""

import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from clonegraph.cli import printable
from clonegraph.evaluation.summary import MEASURES, Spread, Summary
from clonegraph.evaluation.text_tables import LABELS, Table
from clonegraph.spreadsheets import write_csv
from clonegraph.storage import check_output, write_text

ALSO_SHOWN = ("precision", "recall", "roc_auc")
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's \\ these two would be read as its arguments
    "*": "{*}",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
}


def write_all(summaries: list[Summary], folder: Path, inputs: Sequence[Path]) -> list[Path]:
    markdown, numbers, latex = paths = [folder / f"summary.{kind}" for kind in ("md", "csv", "tex")]
    for path in paths:
        check_output(path, inputs)
    write_text(markdown, "\n".join(map(as_markdown, summaries)))
    write_csv(numbers, as_numbers(summaries))
    write_text(latex, "\n".join(map(as_latex, summaries)))
    return paths


def as_text(summary: Summary) -> Table:
    def cell(spread: Spread | None, sign: str = "") -> str:
        if spread is None:
            return "-"
        return f"{spread.mean:{sign}.4f}" + ("" if spread.deviation is None else f" ± {spread.deviation:.4f}")

    columns = {"System": [row.name for row in summary.rows], "Runs": [str(row.runs) for row in summary.rows]}
    for name in dict.fromkeys([*summary.headline, *ALSO_SHOWN]):
        if any(name in row.figures for row in summary.rows):
            columns[LABELS[name]] = [cell(row.figures.get(name)) for row in summary.rows]
            if name in summary.headline:
                columns[f"Δ {LABELS[name]}"] = [cell(row.differences.get(name), "+") for row in summary.rows]
    return Table(summary.title, list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def as_markdown(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))

    table = as_text(summary)
    rule = ["---", *["---:"] * (len(table.header) - 1)]
    rows = [f"| {' | '.join(map(escaped, row))} |" for row in (table.header, rule, *table.rows)]
    return "\n".join([escaped(table.title), "", *rows, ""])


def as_latex(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"^-(?=\d)", "$-$", printable(text).translate(str.maketrans(LATEX)))

    table = as_text(summary)
    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    opening = rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([f"% {escaped(table.title)}", opening, *body, r"\end{tabular}", ""])


def as_numbers(summaries: list[Summary]) -> pa.Table:
    """Every measure, unrounded."""
    records = []
    for summary in summaries:
        for row in summary.rows:
            record: dict[str, object] = {"dataset": summary.dataset_name, "system": row.name, "runs": row.runs}
            for name in MEASURES:
                for column, each in {
                    name: row.figures.get(name),
                    f"{name}_difference": row.differences.get(name),
                }.items():
                    record |= {column: each and each.mean, f"{column}_std": each and each.deviation}
            records.append(record)
    return pa.Table.from_pylist(records)
