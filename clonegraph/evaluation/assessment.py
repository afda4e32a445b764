"""One system's figures, with intervals, on the sample, on all pairs and on the hard pairs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from clonegraph.evaluation.bootstrap import Bootstrap, Estimate
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.measures import Tally, calibration_error, tally
from clonegraph.evaluation.sweep import Sweep, sweep
from clonegraph.evaluation.systems import Model, System

HARD_SHARE = 0.1

Figures = dict[str, Any]  # as metrics.json holds them; NaN is written as null


@dataclass(frozen=True)
class Assessment:
    system: System
    tallies: dict[str, Tally]  # by set of pairs: "sample", "all_pairs", "hard_pairs"
    estimates: dict[str, dict[str, Estimate]]  # by set of pairs, then by measure
    sweep: Sweep | None  # for data with problems
    listed_scores: np.ndarray  # of eval_set.listed


def hard_pairs(labels: np.ndarray, lexical_scores: np.ndarray) -> np.ndarray:
    """Indices of the tenth of non-clones that look most alike and the tenth of clones that look least alike."""
    order = np.argsort(lexical_scores, kind="stable")
    by_hardness = order[labels[order] == 0][::-1], order[labels[order] == 1]
    return np.concatenate([indices[: math.ceil(HARD_SHARE * len(indices))] for indices in by_hardness])


def assess(system: System, eval_set: EvaluationSet, hard: np.ndarray, bootstrap: Bootstrap) -> Assessment:
    tallies, estimates = {}, {}

    def add(name: str, pairs: np.ndarray, scores: np.ndarray, exact: Tally | None = None) -> None:
        tallies[name] = exact or tally(scores, pairs[:, 2], system.cut)
        estimates[name] = bootstrap.measures(tallies[name], pairs, scores, system.cut)

    add("sample", eval_set.pairs, system.scores)
    listed_scores = system.scores if eval_set.listed is eval_set.pairs else system.pair_scores(eval_set.listed)
    swept = sweep(system, eval_set) if eval_set.has_problems else None
    if swept:
        add("all_pairs", swept.pairs, swept.scores, swept.tally)
    elif eval_set.listed is eval_set.pairs:
        tallies["all_pairs"], estimates["all_pairs"] = tallies["sample"], dict(estimates["sample"])
    else:
        add("all_pairs", eval_set.listed, listed_scores)
    estimates["sample"]["map_at_r"] = bootstrap.mean(swept.precisions if swept else np.full(len(eval_set), np.nan))
    add("hard_pairs", eval_set.pairs[hard], system.scores[hard])
    return Assessment(system, tallies, estimates, swept, listed_scores)


def describe(assessment: Assessment, eval_set: EvaluationSet) -> Figures:
    system = assessment.system
    sets = {
        name: {**figures_of(assessment.estimates[name]), **_counts(counted)}
        for name, counted in assessment.tallies.items()
    }
    labels, error = eval_set.pairs[:, 2], None
    if isinstance(system, Model) and system.has_threshold and labels.min() < labels.max():
        error = calibration_error(system.probability(system.scores), labels)
    return {
        "name": system.name,
        **sets.pop("sample"),
        "threshold": system.threshold,
        "calibration_error": error,
        **sets,
    }


def model_notes(figures: Figures) -> list[str]:
    """What `describe` shows to be wrong with a model."""
    name, notes = figures["name"], []
    if figures["roc_auc"] <= 0.5:
        notes.append(
            f"{name} is {'below' if figures['roc_auc'] < 0.5 else 'at'} chance: its ROC AUC is "
            f"{figures['roc_auc']:.3f}, where guessing gives 0.5. Check that label 1 means a clone, and that training "
            "did not diverge."
        )
    if math.isnan(figures["threshold"]):
        notes.append(
            f"The data has no validation split to set a threshold on, so {name} has no F1, recall or verdicts."
        )
    return notes


def lead(ours: Assessment, theirs: Assessment) -> Figures:
    """Our figures minus theirs. Both met the same resamples, so the luck of the problems drawn cancels."""
    sets = {
        name: figures_of({measure: ours.estimates[name][measure] - estimate for measure, estimate in estimates.items()})
        for name, estimates in theirs.estimates.items()
    }
    return {**sets.pop("sample"), **sets}


def figures_of(estimates: dict[str, Estimate]) -> Figures:
    values = {name: estimate.value for name, estimate in estimates.items()}
    return {**values, "intervals": {name: estimate.interval() for name, estimate in estimates.items()}}


def _counts(counted: Tally) -> Figures:
    return {
        "confusion_matrix": counted.confusion_matrix(),
        "pairs": int(counted.counts.sum()),
        "clones": int(counted.counts[1].sum()),
    }
