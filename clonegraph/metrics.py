"""The two measures that training needs at every validation: the best F1 and MAP@R."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

SimilarityMatrix = Callable[[np.ndarray, np.ndarray], np.ndarray]

BLOCK_CELLS = 1 << 21  # similarities held at once
TILE = 768  # rows and columns: enough for a fast matrix product, and few enough to stay in the cache
PILOT_SHARE, FEWEST_IN_PILOT = 1 / 24, 128
MOST_KEPT = 400_000_000  # scores past their floors; a quarter of them are held at once, at 8 bytes each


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


def upper_tiles(count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows and columns of the squares that cover the upper triangle of a symmetric matrix, row by row."""
    bands = np.split(np.arange(count), range(TILE, count, TILE))
    return list(itertools.combinations_with_replacement(bands, 2))


def average_precisions_at_r(similarity_matrix: SimilarityMatrix, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each snippet's average precision over its R nearest others, R being how many others solve its problem.

    NaN where R is 0 or the group is -1 (unknown). MAP@R is the `np.nanmean` of the result.
    """

    def scores(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return similarity_matrix(vectors[rows], vectors[columns]).astype(np.float32, copy=False)

    ranking = Ranking(scores, np.asarray(groups), np.ones(len(groups), bool))
    for rows, columns in upper_tiles(len(groups)):
        ranking.add(rows, columns, scores(rows, columns))
    return ranking.finish()


class Ranking:
    """Average precision at R for every snippet as a query, from one pass over `upper_tiles`.

    A small sample of the candidates gives each query a floor that a little more than R of them should pass, and only
    those are kept and sorted. A query whose floor proves too high is ranked against all, so the result is exact.
    """

    def __init__(self, scores: SimilarityMatrix, groups: np.ndarray, is_candidate: np.ndarray) -> None:
        """`scores` takes the indices of rows and of columns, and gives float32."""
        self.scores, self.is_candidate, self.candidates = scores, is_candidate, np.flatnonzero(is_candidate)
        self.groups = np.where(groups >= 0, groups, -1 - np.arange(len(groups)))  # an unknown problem matches no other
        _, problem = np.unique(self.groups, return_inverse=True)
        self.wanted = np.bincount(problem[is_candidate], minlength=len(groups))[problem] - is_candidate  # R
        self.precisions = np.full(len(groups), np.nan)
        self.floors = self._floors()
        self.passed: defaultdict[int, list[np.ndarray]] = defaultdict(list)  # sort keys, by a tile's first query

    def add(self, rows: np.ndarray, columns: np.ndarray, tile: np.ndarray) -> None:
        self._keep(tile, rows, columns, query_axis=0)
        if rows[0] != columns[0]:
            self._keep(tile, rows, columns, query_axis=1)
        if columns[-1] == len(self.groups) - 1:  # these queries have now met every candidate
            self._settle(rows, np.concatenate(self.passed.pop(rows[0])))

    def finish(self) -> np.ndarray:
        unsettled = np.flatnonzero(np.isnan(self.precisions) & (self.wanted > 0))
        for block in row_blocks(len(unsettled), len(self.candidates)):
            queries = unsettled[block]
            wrong = self.groups[queries, None] != self.groups[self.candidates]
            right = ~wrong & (queries[:, None] != self.candidates)
            self.precisions[queries] = ranked_precisions(self.scores(queries, self.candidates), right, wrong)
        return self.precisions

    def _floors(self) -> np.ndarray:
        floors = np.full(len(self.groups), np.inf, np.float32)
        if self.wanted.sum() > MOST_KEPT:
            return floors
        size = max(round(len(self.candidates) * PILOT_SHARE), FEWEST_IN_PILOT)
        pilot = np.random.default_rng(0).permutation(self.candidates)[:size]
        expected = self.wanted * len(pilot) / len(self.candidates)  # of a query's R nearest, in the pilot
        depth = (expected + 2.5 * np.sqrt(expected) + 2).astype(int)  # the query itself may be there too
        asking = np.flatnonzero(self.wanted)
        for block in row_blocks(len(asking), len(pilot)):
            queries = asking[block]
            deepest = min(depth[queries].max(), len(pilot) - 1)
            scores = self.scores(queries, pilot)
            scores.partition(-1 - deepest, axis=1)
            highest = np.sort(scores[:, -1 - deepest :], axis=1)
            floors[queries] = highest[np.arange(len(queries)), -1 - np.minimum(depth[queries], deepest)]
        return floors

    def _keep(self, tile: np.ndarray, rows: np.ndarray, columns: np.ndarray, query_axis: int) -> None:
        sides = (rows[:, None], columns) if query_axis == 0 else (columns, rows[:, None])
        passes = tile > self.floors[sides[0]]
        if len(self.candidates) < len(self.groups):
            passes &= self.is_candidate[sides[1]]
        if rows[0] == columns[0]:
            np.fill_diagonal(passes, False)
        cells = np.flatnonzero(passes)
        row = cells // len(columns)
        ends = row + rows[0], cells - row * len(columns) + columns[0]
        # One integer sorts by query, then by falling score, then wrong before right.
        bits = (0 - tile.take(cells)).view(np.int32)
        ordered = (bits ^ ((bits >> 31) | np.int32(-(2**31)))).view(np.uint32).astype(np.int64)
        keys = ends[query_axis] << 33 | ordered << 1 | (self.groups[ends[0]] == self.groups[ends[1]])
        self.passed[sides[0].flat[0]].append(keys)

    def _settle(self, queries: np.ndarray, keys: np.ndarray) -> None:
        keys.sort()
        bounds = np.searchsorted(keys, np.append(queries, queries[-1] + 1) << 33)
        hits = np.flatnonzero((keys & 1).astype(bool))
        hit_bounds, wanted = np.searchsorted(hits, bounds), self.wanted[queries]
        query = np.repeat(np.arange(len(queries)), np.diff(hit_bounds))
        rank, found = hits - bounds[query] + 1, np.arange(len(hits)) - hit_bounds[query] + 1
        sums = np.bincount(query, (rank <= wanted[query]) * found / rank, len(queries))
        settled = (np.diff(bounds) >= wanted) & (wanted > 0)
        self.precisions[queries[settled]] = sums[settled] / wanted[settled]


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
