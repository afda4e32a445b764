"""A summary for the terminal and as Markdown, CSV and LaTeX. Names come from users, and stay text in each."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from clonegraph.cli import printable
from clonegraph.evaluation.summary import MEASURES, Spread, Summary
from clonegraph.evaluation.text_tables import LABELS, Table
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
    texts = {
        folder / "summary.md": "\n".join(map(as_markdown, summaries)),
        folder / "summary.csv": as_csv(summaries),
        folder / "summary.tex": "\n".join(map(as_latex, summaries)),
    }
    for path in texts:
        check_output(path, inputs)
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)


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


def as_csv(summaries: list[Summary]) -> str:
    """Every measure, unrounded."""

    def text(name: str) -> str:
        return re.sub(r"^(?=\s*[=+\-@])", "'", printable(name))  # or a spreadsheet would run it as a formula

    output = io.StringIO()
    writer = csv.writer(output)
    endings = ("", "_std", "_difference", "_difference_std")
    writer.writerow(["dataset", "system", "runs", *(name + ending for name in MEASURES for ending in endings)])
    for summary in summaries:
        for row in summary.rows:
            spreads = [each.get(name) for name in MEASURES for each in (row.figures, row.differences)]
            numbers = [value for each in spreads for value in ((each.mean, each.deviation) if each else (None, None))]
            writer.writerow([text(summary.dataset_name), text(row.name), row.runs, *numbers])
    return output.getvalue()
