"""The two measures that training needs at every validation: the best F1 and MAP@R."""

from collections.abc import Callable, Iterator

import numpy as np

SimilarityMatrix = Callable[[np.ndarray, np.ndarray], np.ndarray]

BLOCK_CELLS = 1 << 21  # similarities held at once


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The threshold with the best F1 when `score >= threshold` means clone, and that F1."""
    distinct, rank = np.unique(np.asarray(scores, dtype=np.float64), return_inverse=True)
    flagged = np.bincount(rank)[::-1].cumsum()[::-1]
    found = np.bincount(rank, weights=labels)[::-1].cumsum()[::-1]
    f1 = 2 * found / (flagged + found[0])
    best = int(f1.argmax())
    # Halfway down to the next score: the same verdicts here, and the widest margin for new pairs.
    below = distinct[max(best - 1, 0)]
    middle = (below + distinct[best]) / 2
    return float(middle if middle > below else distinct[best]), float(f1[best])


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Cut a [rows, columns] matrix into runs of rows that are small enough to hold."""
    height = max(1, BLOCK_CELLS // max(columns, 1))
    return (slice(start, min(start + height, rows)) for start in range(0, rows, height))


def average_precisions_at_r(similarity_matrix: SimilarityMatrix, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each snippet's average precision over its R nearest others, R being how many others solve its problem.

    NaN where R is 0 or the group is -1 (unknown). MAP@R is the `np.nanmean` of the result.
    """
    groups = np.asarray(groups)
    precisions = np.full(len(groups), np.nan)
    for rows in row_blocks(len(groups), len(groups)):
        same = (groups[rows, None] == groups) & (groups[rows, None] >= 0)
        itself = np.arange(rows.start, rows.stop)[:, None] == np.arange(len(groups))
        precisions[rows] = ranked_precisions(similarity_matrix(vectors[rows], vectors), same & ~itself, ~same & ~itself)
    return precisions


def ranked_precisions(similarities: np.ndarray, right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Average precision at R for each row of [queries, candidates]; a candidate in neither mask is ignored.

    In a tie the wrong candidate goes first, so neither ties nor the order of rows can flatter a model.
    """
    wanted = np.count_nonzero(right, axis=1)  # R
    depth = int(wanted.max(initial=0))
    if depth == 0:
        return np.full(len(wanted), np.nan)
    distances = -similarities
    nearest = np.hstack([_smallest(distances, wrong, depth), _smallest(distances, right, depth)])  # [queries, 2 depth]
    order = np.argsort(nearest, axis=1, kind="stable")[:, :depth]
    ranks = np.arange(1, depth + 1)
    hits = (order >= depth) & (ranks <= wanted[:, None]) & np.isfinite(np.take_along_axis(nearest, order, axis=1))
    return (hits * hits.cumsum(axis=1) / ranks).sum(axis=1) / np.where(wanted > 0, wanted, np.nan)


def _smallest(distances: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    kept = np.where(among, distances, np.inf)
    kept.partition(count - 1, axis=1)
    return np.sort(kept[:, :count], axis=1)
