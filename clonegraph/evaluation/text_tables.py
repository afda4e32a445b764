"""The figures of metrics.json as tables of text, which the terminal and the report both show."""

import math
from dataclasses import dataclass
from typing import Any

from clonegraph.cli import printable

Figures = dict[str, Any]

LABELS = {
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "false_positive_rate": "False-positive rate",
    "accuracy": "Accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "map_at_r": "MAP@R",
    "recall_at_fpr_0.01": "Recall at 1% FPR",
    "recall_at_fpr_0.001": "Recall at 0.1% FPR",
    "calibration_error": "Calibration error",
    "threshold": "Threshold",
}
ALL_PAIRS_ROWS = [name for name in LABELS if name not in ("accuracy", "roc_auc", "map_at_r")]
SAMPLE_ROWS = [name for name in LABELS if "fpr" not in name]
HARD_ROWS = ["f1", "accuracy", "roc_auc"]
BY_COLUMN = ["f1", "precision", "recall", "false_positive_rate", "roc_auc", "map_at_r"]
RIVALS = ("compared", "baseline", "word_baseline")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]  # a row of one cell is a heading within the table

    def __str__(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*(row for row in lines if len(row) > 1), strict=True)]
        body = [row[0] if len(row) == 1 else "  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in lines]
        return "\n".join([printable(self.title), *body])


def headline(figures: Figures) -> str:
    data = figures["data"]
    problems = f" of {data['problems']:,} problems" if data["problems"] else ""
    return f"{data['dataset_name']}, {data['split']} split: {data['snippets']:,} snippets{problems}"


def headline_measures(figures: Figures) -> list[str]:
    """The few measures that say the most about this data."""
    if figures["clones"] in (0, figures["pairs"]):
        return ["recall" if figures["clones"] else "false_positive_rate"]
    return ["f1", "map_at_r" if is_known(figures["map_at_r"]) else "roc_auc"]


def main_table(figures: Figures, rival: str = "baseline") -> Table:
    """The run beside `rival` ("baseline" or "compared"), with the paired difference."""
    other = figures[rival]
    sample = "Balanced sample" if 2 * figures["clones"] == figures["pairs"] else "Pairs"
    is_everything = figures["all_pairs"]["pairs"] == figures["pairs"]
    all_pairs_rows = [name for name in ALL_PAIRS_ROWS if not (is_everything and name in SAMPLE_ROWS)]
    sets = [
        (sample, "", SAMPLE_ROWS),
        ("All pairs", "all_pairs", all_pairs_rows),
        ("Hard pairs, chosen to defeat TF-IDF", "hard_pairs", HARD_ROWS),
    ]
    rows = []
    for title, key, names in sets:
        ours, theirs, lead = (side[key] if key else side for side in (figures, other, other["lead"]))
        if names := [name for name in names if is_known(ours.get(name))]:
            rows.append([f"{title}: {ours['pairs']:,}, of which {ours['clones']:,} are clones"])
        rows += [
            [LABELS[name], _estimate(ours, name), _estimate(theirs, name), _estimate(lead, name, "+")] for name in names
        ]
        if not key and ours["confusion_matrix"] and theirs["confusion_matrix"]:
            for label, (truth, verdict) in {"False positives": (0, 1), "Missed clones": (1, 0)}.items():
                errors = [side["confusion_matrix"][truth][verdict] for side in (ours, theirs)]
                rows.append([label, f"{errors[0]:,}", f"{errors[1]:,}", f"{errors[0] - errors[1]:+,}"])
    title = f"Against {other['name']}, with 95% intervals from resampling {figures['data']['resampled']}"
    return Table(title, ["", figures["name"], other["name"], "Difference"], rows)


def all_tables(figures: Figures, most_problems: int) -> list[Table]:
    tables = [_systems(figures), *(main_table(figures, role) for role in ("baseline", "compared") if role in figures)]
    tables += [_column(figures, column) for column in figures["by_column"]]
    tables += [_renaming(figures), _lengths(figures)]
    if len(figures["by_language_pair"]) > 1:
        tables.append(_languages(figures))
    if figures["by_problem"]:
        tables.append(_problems(figures, most_problems))
    return tables


def _systems(figures: Figures) -> Table:
    others = [*figures["parts"].values(), *(figures[role] for role in RIVALS if role in figures)]
    names = headline_measures(figures)
    header = ["", *(LABELS[name] for name in names), *(f"Lead in {LABELS[name]}" for name in names)]
    rows = [[figures["name"], *(_estimate(figures, name) for name in names), *[""] * len(names)]]
    for other in others:
        leads = (_estimate(other["lead"], name, "+") for name in names)
        rows.append([other["name"], *(_estimate(other, name) for name in names), *leads])
    return Table("Every system, with the first one's lead over each of the others", header, rows)


def _renaming(figures: Figures) -> Table:
    row = figures["rewrites"]["renamed"]
    cells = [
        f"{row['text_changed']} of {row['snippets']}",
        "-" if row["verdicts_changed"] is None else f"{row['verdicts_changed']:,} of {row['pairs']:,}",
        *(_estimate(row["change"], measure, "+") for measure in ("f1", "map_at_r")),
    ]
    header = ["Snippets renamed", "Verdicts changed", "Change in F1", "Change in MAP@R"]
    return Table("With the variables on one side of a pair renamed", header, [cells])


def _column(figures: Figures, column: str) -> Table:
    ours, theirs = (side["by_column"][column] for side in (figures, figures["baseline"]))
    names = [name for name in BY_COLUMN if any(is_known(row[name]) for row in ours)]
    beside = [name for name in names if name in ("f1", "map_at_r")]
    rows = [
        [
            row["value"] or "(empty)",
            f"{row['pairs']:,}",
            f"{row['clones']:,}",
            *(_number(row[name]) for name in names),
            *(_number(baseline[name]) for name in beside),
        ]
        for row, baseline in zip(ours, theirs, strict=True)
    ]
    labels = [*(LABELS[name] for name in names), *(f"TF-IDF {LABELS[name]}" for name in beside)]
    return Table(f"By {column}, commonest first", [column, "Pairs", "Clones", *labels], rows)


def _lengths(figures: Figures) -> Table:
    rows = [
        [ours["tokens"], *_counts_and_f1(ours, theirs), _number(ours["roc_auc"]), _number(theirs["roc_auc"])]
        for ours, theirs in zip(figures["by_length"], figures["baseline"]["by_length"], strict=True)
    ]
    header = ["Tokens", "Pairs", "Clones", "F1", "TF-IDF F1", "ROC AUC", "TF-IDF ROC AUC"]
    return Table("By the longer snippet's length", header, rows)


def _languages(figures: Figures) -> Table:
    def both_ways(row: Figures) -> str:
        directions = ("map_at_r", "map_at_r_reversed")[: len(set(row["languages"]))]
        return " / ".join(_number(row[direction]) for direction in directions)

    rows = [
        [" / ".join(ours["languages"]), *_counts_and_f1(ours, theirs), both_ways(ours), both_ways(theirs)]
        for ours, theirs in zip(figures["by_language_pair"], figures["baseline"]["by_language_pair"], strict=True)
    ]
    header = ["Languages", "Pairs", "Clones", "F1", "TF-IDF F1", "MAP@R", "TF-IDF MAP@R"]
    return Table("By language pair (MAP@R with queries in the first language / in the second)", header, rows)


def _problems(figures: Figures, most: int) -> Table:
    problems = figures["by_problem"]
    lexical = {row["problem"]: row["map_at_r"] for row in figures["baseline"]["by_problem"]}
    rows = [
        [
            str(row["problem"]),
            f"{row['snippets']:,}",
            *map(_number, (row["map_at_r"], lexical[row["problem"]], row["recall"], row["false_positive_rate"])),
            str(row["most_confused_with"] or "-"),
        ]
        for row in problems[:most]
    ]
    header = ["Problem", "Snippets", "MAP@R", "TF-IDF MAP@R", "Recall", "FPR", "Most confused with"]
    return Table(f"By problem, worst first ({len(rows)} of {len(problems):,})", header, rows)


def _counts_and_f1(ours: Figures, theirs: Figures) -> list[str]:
    return [f"{ours['pairs']:,}", f"{ours['clones']:,}", _number(ours["f1"]), _number(theirs["f1"])]


def _estimate(figures: Figures, name: str, sign: str = "") -> str:
    value, interval = _number(figures.get(name), sign), figures["intervals"].get(name)
    return f"{value} [{interval[0]:{sign}.3f}, {interval[1]:{sign}.3f}]" if interval else value


def _number(value: float | None, sign: str = "") -> str:
    return f"{value:{sign}.4f}" if is_known(value) else "-"


def is_known(value: float | None) -> bool:
    return value is not None and not math.isnan(value)
