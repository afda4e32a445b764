"""From similarities to probabilities and verdicts, as fitted on validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clonegraph.cli import say


@dataclass(frozen=True)
class Calibration:
    """A logistic curve. Its probabilities hold at the share of clones that the validation pairs had."""

    slope: float
    intercept: float
    threshold: float
    """The probability from which a pair is a clone."""
    search_threshold: float
    """The stricter probability that lets through at most about `search_false_positive_rate` of non-clones."""
    search_false_positive_rate: float
    function_search_threshold: float | None = None
    """Likewise for a search of functions, if the run shortens their vectors and was validated on some."""

    def probability(self, similarity: np.ndarray | float) -> np.ndarray:
        log_odds = self.slope * np.asarray(similarity, np.float64) + self.intercept
        return np.exp(-np.logaddexp(0, -log_odds))

    @classmethod
    def none(cls) -> "Calibration":
        """For a plain pretrained model, of which nothing is known."""
        return cls(1.0, 0.0, 1.0, 1.0, 1.0)

    @classmethod
    def fit(
        cls,
        similarities: np.ndarray,
        labels: np.ndarray,
        unrelated: Sequence[tuple[np.ndarray, int]],
        rate: float,
        least: float = -np.inf,
    ) -> "Calibration":
        """`unrelated` has, for each source, the similarities of non-clones and how many of those are independent.

        `least` is a similarity that the threshold may not lie below.
        """
        from sklearn.linear_model import LogisticRegression

        from clonegraph.metrics import best_threshold

        mean, spread = float(similarities.mean()), float(similarities.std()) or 1.0
        curve = LogisticRegression().fit((similarities.astype(np.float64)[:, None] - mean) / spread, labels)
        if curve.coef_[0, 0] <= 0:
            say("warning: on validation this model is no better than chance: clones score no higher than non-clones")
        rate_shown = supported_rate(rate, sum(evidence for _, evidence in unrelated))
        steepness = max(float(curve.coef_[0, 0]), 1e-3)  # a model no better than chance must still rank upward
        fitted = cls(steepness / spread, float(curve.intercept_[0]) - steepness * mean / spread, 0.5, 0.5, rate_shown)
        balanced = max(best_threshold(similarities, labels)[0], least)
        strict = np.nextafter(
            np.quantile(np.concatenate([each for each, _ in unrelated]), 1 - rate, method="higher"), np.inf
        )
        threshold, search_threshold = fitted.probability(np.array([balanced, max(balanced, strict)])).tolist()
        return replace(fitted, threshold=threshold, search_threshold=search_threshold)


def supported_rate(rate: float, non_clones: int) -> float:
    """The rule of three: no error in n trials shows only that the rate is under 3 / n."""
    return min(max(rate, 3 / max(non_clones, 1)), 1.0)
