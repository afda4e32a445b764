"""Every measure of scored pairs, computed from their tally so that one formula serves a thousand resamples."""

from dataclasses import dataclass

import numpy as np

FALSE_POSITIVE_RATES = {"recall_at_fpr_0.01": 0.01, "recall_at_fpr_0.001": 0.001}
OF_ONE_CLASS = ("recall", "false_positive_rate")
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Tally:
    """How many non-clones and clones lie at each level of score, highest level first."""

    counts: np.ndarray  # [..., 2, levels]
    flagged: int | None  # how many levels reach the threshold, if there is one

    def running_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """False and true positives as the threshold falls, from none flagged to all: each [..., levels + 1]."""
        totals = np.insert(self.counts, 0, 0, axis=-1).cumsum(axis=-1, dtype=np.float64)
        return totals[..., 0, :], totals[..., 1, :]

    def confusion_matrix(self) -> list[list[int]] | None:
        """[[true negatives, false positives], [false negatives, true positives]], as in scikit-learn."""
        if self.flagged is None:
            return None
        return [[int(row[self.flagged :].sum()), int(row[: self.flagged].sum())] for row in self.counts]


def tally(scores: np.ndarray, labels: np.ndarray, cut: float) -> Tally:
    """The exact tally: a level for each distinct score. A pair is flagged when its score is at least `cut`."""
    negated, level = np.unique(-scores.astype(np.float64), return_inverse=True)
    counts = np.bincount(labels * len(negated) + level, minlength=2 * len(negated))
    return Tally(counts.reshape(2, len(negated)), levels_reaching(-negated, cut))


def levels_reaching(levels: np.ndarray, cut: float) -> int | None:
    return None if np.isnan(cut) else int(np.count_nonzero(levels >= cut))


def measure(counted: Tally) -> dict[str, np.ndarray]:
    """Each measure, shaped like the tally's leading axes; NaN where a class or a threshold that it needs is missing."""
    false, true = counted.running_totals()
    others, clones = false[..., -1], true[..., -1]
    no_figure = np.full_like(clones, np.nan)
    wrong, found = (no_figure if counted.flagged is None else each[..., counted.flagged] for each in (false, true))
    precisions = true / np.maximum(true + false, np.finfo(float).tiny)
    with np.errstate(invalid="ignore"):
        measures = {
            "accuracy": (found + others - wrong) / (clones + others),
            "precision": found / np.maximum(found + wrong, np.finfo(float).tiny),
            "recall": found / clones,
            "f1": 2 * found / (found + wrong + clones),
            "false_positive_rate": wrong / others,
            "roc_auc": np.trapezoid(true, false) / (clones * others),
            "average_precision": (np.diff(true) * precisions[..., 1:]).sum(axis=-1) / clones,
        }
        for name, rate in FALSE_POSITIVE_RATES.items():
            reached = np.where(false <= rate * others[..., None], true, 0).max(axis=-1) / clones
            measures[name] = np.where(others * rate >= 1, reached, np.nan)  # too few non-clones cannot show the rate
    has_both = (clones > 0) & (others > 0)  # with clones alone, precision would be 1 whatever the model did
    return {name: np.where(has_both | (name in OF_ONE_CLASS), value, np.nan) for name, value in measures.items()}


def reliability(probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the probability scale that holds pairs: their mean probability, clone share and number."""
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    return np.bincount(bins, probabilities) / sizes, np.bincount(bins, labels) / sizes, sizes


def calibration_error(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """The mean gap between the stated probability and the share of pairs that are clones."""
    stated, observed, sizes = reliability(probabilities, labels)
    return float(np.average(np.abs(stated - observed), weights=sizes))
