"""The HTML report: tables, curves and the worst errors, in one file that needs nothing else."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from clonegraph.evaluation import charts, text_tables
from clonegraph.evaluation.assessment import Assessment, Figures
from clonegraph.evaluation.charts import Chart, Curve, chart
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.measures import reliability
from clonegraph.evaluation.systems import Model
from clonegraph.pages import render

PROBLEMS_SHOWN = 50
ERRORS_SHOWN = 12
CHARACTERS_SHOWN = 6000
HISTOGRAM_BINS = 50
LOWEST_RATE = 1e-5


def report(figures: Figures, model: Model, assessments: list[Assessment]) -> str:
    eval_set = model.eval_set
    labels = eval_set.pairs[:, 2]
    return render(
        "evaluation/report.html",
        figures=figures,
        headline=text_tables.headline(figures),
        tables=text_tables.all_tables(figures, PROBLEMS_SHOWN),
        charts={
            "Curves": _curves(assessments),
            "Scores": _scores(model, labels, assessments),
            "Training": _training(model.run.log()),
        },
        width=charts.WIDTH,
        height=charts.HEIGHT,
        errors={"Worst false positives": _worst(model, eval_set, 0), "Worst missed clones": _worst(model, eval_set, 1)}
        if model.has_threshold
        else {},
    )


def _curves(assessments: list[Assessment]) -> list[Chart]:
    def drawn(pairs: str, curve: Callable[[np.ndarray, np.ndarray], Curve]) -> dict[str, Curve]:
        curves = {}
        for assessment in assessments:
            false, true = assessment.tallies[pairs].running_totals()
            curves[assessment.system.name] = curve(false[false + true > 0], true[false + true > 0])
        return curves

    def precision_recall(false: np.ndarray, true: np.ndarray) -> Curve:
        return true / true[-1], true / (true + false)

    def roc(false: np.ndarray, true: np.ndarray) -> Curve:
        return np.maximum(false / false[-1], max(LOWEST_RATE, 0.5 / false[-1])), true / true[-1]

    if not all(tally.counts.any(axis=1).all() for tally in assessments[0].tallies.values()):
        return []  # one class draws no curve
    return [
        chart("Precision by recall, sample", "recall", drawn("sample", precision_recall)),
        chart("Precision by recall, all pairs", "recall", drawn("all_pairs", precision_recall)),
        chart("ROC: recall by false positives, all pairs", "false-positive rate", drawn("all_pairs", roc), log_x=True),
    ]


def _scores(model: Model, labels: np.ndarray, assessments: list[Assessment]) -> list[Chart]:
    histograms = []
    for system in (assessment.system for assessment in assessments):
        edges = np.histogram_bin_edges(system.scores, HISTOGRAM_BINS)
        outlines = {
            name: (edges.repeat(2), np.pad(np.histogram(system.scores[labels == label], edges)[0].repeat(2), 1))
            for name, label in (("clones", 1), ("non-clones", 0))
        }
        axis, rule = (
            ("similarity (dashed: the threshold)", system.cut) if system.has_threshold else ("similarity", None)
        )
        histograms.append(chart(f"Pairs by score, {system.name}", axis, outlines, rule=rule, filled=True))
    if not model.has_threshold or labels.min() == labels.max():
        return histograms
    stated, observed, _ = reliability(model.probability(model.scores), labels)
    ends = np.array([0, 1])
    lines = {model.name: (stated, observed), "ideal": (ends, ends)}
    return [*histograms, chart("Share of pairs that are clones", "stated probability", lines)]


def _training(log: list[dict[str, Any]]) -> list[Chart]:
    panels = {
        "Loss": {"loss": "loss"},
        "Validation": {"validation_f1": "F1", "validation_map_at_r": "MAP@R", "encoder_map_at_r": "MAP@R, encoder"},
        "Learning rate": {"learning_rate": "AdamW", "matrix_learning_rate": "Muon"},
    }
    drawn = []
    for title, series in panels.items():
        curves = {}
        for key, name in series.items():
            points = np.array([(entry.get("step"), entry.get(key)) for entry in log], float).reshape(-1, 2)
            points = points[np.isfinite(points).all(axis=1)]
            if len(points):
                curves[name] = (points[:, 0], points[:, 1])
        if curves:
            drawn.append(chart(title, "step", curves))
    return drawn


def _worst(model: Model, eval_set: EvaluationSet, label: int) -> list[dict[str, Any]]:
    """The most confident errors on one class. No snippet shows twice and no problem thrice, or one would fill it."""
    wrong = np.flatnonzero((eval_set.pairs[:, 2] == label) & ((model.scores >= model.cut) != label))
    shown: list[dict[str, Any]] = []
    snippets: set[int] = set()
    problems: Counter[int] = Counter()
    for index in wrong[np.argsort(-np.abs(model.scores[wrong] - model.cut), kind="stable")]:
        ends = eval_set.pairs[index, :2]
        touched = set(eval_set.groups[ends]) - {-1}
        if snippets.intersection(ends) or any(problems[problem] >= 2 for problem in touched):
            continue
        snippets.update(ends)
        problems.update(touched)
        sides = [
            {**side, "code": side["code"][:CHARACTERS_SHOWN], "hidden": max(len(side["code"]) - CHARACTERS_SHOWN, 0)}
            for side in eval_set.table.take(ends).to_pylist()
        ]
        shown.append({"probability": model.probability(model.scores[[index]])[0], "sides": sides})
        if len(shown) == ERRORS_SHOWN:
            break
    return shown
