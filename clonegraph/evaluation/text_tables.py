"""The figures of metrics.json as tables of text, which the terminal and the report both show."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

Figures = dict[str, Any]

LABELS = {
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "accuracy": "Accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "map_at_r": "MAP@R",
    "recall_at_fpr_0.01": "Recall at 1% FPR",
    "recall_at_fpr_0.001": "Recall at 0.1% FPR",
    "calibration_error": "Calibration error",
    "threshold": "Threshold",
}
ALL_PAIRS_ROWS = ["f1", "precision", "recall", "average_precision", "recall_at_fpr_0.01", "recall_at_fpr_0.001"]
SAMPLE_ROWS = [name for name in LABELS if "fpr" not in name]
HARD_ROWS = ["f1", "accuracy", "roc_auc"]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]  # a row of one cell is a heading within the table

    def __str__(self) -> str:
        lines = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*(row for row in lines if len(row) > 1), strict=True)]
        body = [row[0] if len(row) == 1 else "  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in lines]
        return "\n".join([_printable(self.title), *body])


def headline(figures: Figures) -> str:
    data = figures["data"]
    problems = f" of {data['problems']:,} problems" if data["problems"] else ""
    return f"{data['dataset_name']}, {data['split']} split: {data['snippets']:,} snippets{problems}"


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
        rows.append([f"{title}: {ours['pairs']:,}, of which {ours['clones']:,} are clones"])
        rows += [
            [LABELS[name], _estimate(ours, name), _estimate(theirs, name), _estimate(lead, name, "+")]
            for name in names
            if _is_known(ours[name])
        ]
        if not key:
            for label, (truth, verdict) in {"False positives": (0, 1), "Missed clones": (1, 0)}.items():
                errors = [side["confusion_matrix"][truth][verdict] for side in (ours, theirs)]
                rows.append([label, f"{errors[0]:,}", f"{errors[1]:,}", f"{errors[0] - errors[1]:+,}"])
    title = f"Against {other['name']}, with 95% intervals from resampling {figures['data']['resampled']}"
    return Table(title, ["", figures["name"], other["name"], "Difference"], rows)


def all_tables(figures: Figures, most_problems: int) -> list[Table]:
    tables = [main_table(figures, rival) for rival in ("baseline", "compared") if rival in figures]
    tables += [_rewrites(figures), _lengths(figures)]
    if len(figures["by_language_pair"]) > 1:
        tables.append(_languages(figures))
    if figures["by_problem"]:
        tables.append(_problems(figures, most_problems))
    return tables


def folds_table(results: list[Figures], split: str) -> Table:
    """The mean and spread of several runs' figures."""
    rows = []
    for name in SAMPLE_ROWS:
        values = [figures[name] for figures in results]
        if all(map(_is_known, values)):
            spread = statistics.mean(values), statistics.stdev(values), min(values), max(values)
            rows.append([LABELS[name], *map(_number, spread)])
    return Table(
        f"The {split} split of {len(results)} runs", ["", "Mean", "Standard deviation", "Lowest", "Highest"], rows
    )


def _rewrites(figures: Figures) -> Table:
    rows = [
        [
            name.capitalize(),
            f"{row['text_changed']} of {row['snippets']}",
            str(row["parse_changed"]),
            f"{row['verdicts_changed']:,} of {row['pairs']:,}",
            *(_estimate(row["change"], measure, "+") for measure in ("f1", "map_at_r")),
        ]
        for name, row in figures["rewrites"].items()
    ]
    header = ["", "Snippets", "New parse", "Verdicts changed", "Change in F1", "Change in MAP@R"]
    return Table("With one side of a pair rewritten", header, rows)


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
    return f"{value:{sign}.4f}" if _is_known(value) else "-"


def _is_known(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def _printable(text: str) -> str:
    """Problem names are users' text, and must not steer the terminal."""
    return text if text.isprintable() else repr(text)
