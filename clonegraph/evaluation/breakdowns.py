"""Where a system does well and badly: by problem, by length and by pair of languages."""

import itertools

import numpy as np

from clonegraph.evaluation.assessment import Assessment, Figures
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.measures import measure, tally
from clonegraph.evaluation.systems import System

LENGTH_EDGES = (0, 64, 128, 256, 512, 1024)


def breakdowns(assessment: Assessment, trial: EvaluationSet) -> Figures:
    return {
        "by_problem": _by_problem(assessment, trial),
        "by_length": _by_length(assessment.system, trial),
        "by_language_pair": _by_language_pair(assessment, trial),
    }


def _by_problem(assessment: Assessment, trial: EvaluationSet) -> list[Figures]:
    """Worst MAP@R first."""
    if not assessment.sweep:
        return []
    _, example, problem, sizes = np.unique(trial.groups, return_index=True, return_inverse=True, return_counts=True)
    names = trial.table["group"].take(example).to_pylist()
    ends, is_clone = problem[trial.pairs[:, :2]], trial.pairs[:, 2] == 1
    flagged = assessment.system.scores >= assessment.system.cut

    def touching(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(ends[chosen].ravel(), minlength=len(names))

    with np.errstate(invalid="ignore"):
        recall = touching(is_clone & flagged) / touching(is_clone)
        false_positive_rate = touching(~is_clone & flagged) / touching(~is_clone)
    map_at_r = np.bincount(problem, assessment.sweep.precisions) / sizes

    mistaken = ends[~is_clone & flagged]
    confusions, times = np.unique(np.vstack([mistaken, mistaken[:, ::-1]]), axis=0, return_counts=True)
    confused_with = {one: names[other] for one, other in confusions[times.argsort(kind="stable")]}  # the last stays
    return [
        {
            "problem": names[index],
            "snippets": int(sizes[index]),
            "map_at_r": float(map_at_r[index]),
            "recall": float(recall[index]),
            "false_positive_rate": float(false_positive_rate[index]),
            "most_confused_with": confused_with.get(index),
        }
        for index in map_at_r.argsort(kind="stable")
    ]


def _by_length(system: System, trial: EvaluationSet) -> list[Figures]:
    """A pair is as long as its longer snippet, in source tokens."""
    band = np.digitize(trial.lengths[trial.pairs[:, :2]].max(axis=1), LENGTH_EDGES) - 1
    names = [*(f"{low}-{high - 1}" for low, high in itertools.pairwise(LENGTH_EDGES)), f"{LENGTH_EDGES[-1]}+"]
    return [{"tokens": names[index], **_part(system, trial, band == index)} for index in np.unique(band)]


def _by_language_pair(assessment: Assessment, trial: EvaluationSet) -> list[Figures]:
    """MAP@R has a direction: the first language's snippets are the queries, the second's the candidates."""
    names, language = np.unique(trial.languages, return_inverse=True)
    ends = np.sort(language[trial.pairs[:, :2]], axis=1)

    def map_at_r(queries: int, candidates: int) -> float:
        if not assessment.sweep:
            return np.nan
        precisions = assessment.sweep.precisions_among.get(names[candidates], assessment.sweep.precisions)
        answerable = precisions[(language == queries) & np.isfinite(precisions)]
        return float(answerable.mean()) if len(answerable) else np.nan

    return [
        {
            "languages": [str(names[first]), str(names[second])],
            **_part(assessment.system, trial, (ends == (first, second)).all(axis=1)),
            "map_at_r": map_at_r(first, second),
            "map_at_r_reversed": map_at_r(second, first),
        }
        for first, second in itertools.combinations_with_replacement(range(len(names)), 2)
    ]


def _part(system: System, trial: EvaluationSet, chosen: np.ndarray) -> Figures:
    labels = trial.pairs[chosen, 2]
    measures = measure(tally(system.scores[chosen], labels, system.cut))
    figures = {name: float(measures[name]) for name in ("precision", "recall", "f1", "roc_auc")}
    return {"pairs": len(labels), "clones": int(labels.sum()), **figures}
