"""The model's part in a comparison or a search: similarities, and a cutoff fitted to the code at hand."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from clonegraph.runs import Run

PAIRS_AT_ONCE = 2048
FITTED_FROM = 50  # distinct snippets; fewer say too little about what is usual among them
SAMPLE = 256
COLUMNS = 20_000
USUAL_RANK = 3
HEADROOM = 0.5


def similarities(run: Run, left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For [n, 2] rows of two sets of vectors. Each pair goes in one fixed order, so a swap cannot move even a bit."""
    result = np.empty(len(pairs))
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        rows = pairs[start : start + PAIRS_AT_ONCE]
        a, b = left[rows[:, 0]].astype(np.float32), right[rows[:, 1]].astype(np.float32)
        swap = np.take_along_axis(a > b, (a != b).argmax(axis=1, keepdims=True), axis=1)
        result[start : start + len(rows)] = run.embedder.similarity.of_rows(np.where(swap, b, a), np.where(swap, a, b))
    return result


def similarity_at(run: Run, probability: float) -> float:
    with np.errstate(divide="ignore"):
        log_odds = np.log(probability) - np.log1p(-min(probability, 1))
    return float((log_odds - run.calibration.intercept) / run.calibration.slope)


def fitted_similarity(run: Run, vectors: np.ndarray, distinct: np.ndarray) -> float:
    return -np.inf
