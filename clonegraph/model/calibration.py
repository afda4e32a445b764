"""From similarities to probabilities and verdicts, as fitted on validation."""

from dataclasses import dataclass, replace

import numpy as np

from clonegraph.metrics import best_threshold


@dataclass(frozen=True)
class Calibration:
    """A logistic curve. Its probabilities hold at the share of clones that the validation pairs had."""

    slope: float
    intercept: float
    threshold: float
    """The probability with the best F1."""
    search_threshold: float
    """The stricter probability that lets through `search_false_positive_rate` of non-clones."""
    search_false_positive_rate: float

    def probability(self, similarity: np.ndarray | float) -> np.ndarray:
        log_odds = self.slope * np.asarray(similarity, np.float64) + self.intercept
        return np.exp(-np.logaddexp(0, -log_odds))

    @classmethod
    def fit(cls, similarities: np.ndarray, labels: np.ndarray, non_clones: np.ndarray, rate: float) -> "Calibration":
        """`non_clones` holds the similarities of as many non-clones as can be had, since `rate` is small."""
        from sklearn.linear_model import LogisticRegression

        mean, spread = float(similarities.mean()), float(similarities.std()) or 1.0
        curve = LogisticRegression().fit((similarities.astype(np.float64)[:, None] - mean) / spread, labels)
        steepness = max(float(curve.coef_[0, 0]), 1e-3)  # a model no better than chance must still rank upward
        fitted = cls(steepness / spread, float(curve.intercept_[0]) - steepness * mean / spread, 0.5, 0.5, rate)
        balanced = best_threshold(similarities, labels)[0]
        strict = np.nextafter(np.quantile(non_clones, 1 - rate, method="higher"), np.inf)
        threshold, search_threshold = fitted.probability(np.array([balanced, max(balanced, strict)])).tolist()
        return replace(fitted, threshold=threshold, search_threshold=search_threshold)
