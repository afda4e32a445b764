"""The model's part in a comparison or a search: similarities, and a cutoff fitted to the code at hand."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from clonegraph.detection.snippets import Unit
    from clonegraph.runs import Run

PAIRS_AT_ONCE = 2048
FITTED_FROM = 50  # distinct snippets; fewer say too little about what is usual among them
SAMPLE = 1000
# A snippet's usual similarity is that which this share of the others reach. Files may be many answers to a few tasks.
FUNCTION_SHARE, FILE_SHARE, LEAST_USUAL_RANK = 0.02, 0.25, 10
HEADROOM = 0.4  # its cutoff lies this far from there towards its similarity with itself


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


def search_threshold(run: Run, sample: np.ndarray) -> float:
    """For the kind of code that the vectors of `sample` came from."""
    from clonegraph.model.familiarity import are_functions

    of_functions = run.calibration.function_search_threshold
    if of_functions and (head := run.embedder.head) and are_functions(sample, head.familiarity):
        return of_functions
    return run.calibration.search_threshold


def fitted_cutoffs(run: Run, vectors: np.ndarray, sample: np.ndarray, by: Unit) -> np.ndarray:
    """For each vector, the similarity that stands out from what it has with `sample`, the code that is searched.

    Code unlike a model's training data all looks alike to it, and one project's functions share a vocabulary. One
    cutoff for all would drown in whatever kind of function is common, and miss the pairs of a rare kind.
    """
    similarity, vectors = run.embedder.similarity, vectors.astype(np.float32)
    rank = max(round(len(sample) * (FUNCTION_SHARE if by == "function" else FILE_SHARE)), LEAST_USUAL_RANK)
    usual = np.partition(similarity.matrix(vectors, sample.astype(np.float32)), -rank, axis=1)[:, -rank]
    return usual + HEADROOM * (similarity.of_rows(vectors, vectors) - usual)
