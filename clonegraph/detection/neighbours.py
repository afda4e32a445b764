"""Each vector's best matches above a cutoff, in bounded memory: exactly, or for very many vectors approximately."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from tqdm import tqdm

Matrix = Callable[[np.ndarray, np.ndarray], np.ndarray]  # [n, d], [m, d] -> [n, m]
Rows = slice | np.ndarray

TILE = 2048  # rows and columns of the scores that are held at once
SPARSE = 128  # one cell in so many
CROWDED = 4  # times the matches wanted: when more of a tile passes, selecting is cheaper than listing
POOL_SLACK = 1 << 18  # candidates gathered before the worse ones are dropped
BF16_FROM_PAIRS = 1 << 28
BF16_ERROR = 3.1 * 2**-8  # times both lengths: the two factors and their product are each rounded to 8 bits

APPROXIMATE_FROM_PAIRS = 12 * 10**9  # all pairs of about 150,000 vectors
APPROXIMATE_FROM_ROWS = 20_000  # with fewer on one side, clustering costs more than it saves
RECALL, RECALL_SAMPLE, MIN_PROBES = 0.99, 2000, 12
PROBES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Neighbours:
    pairs: np.ndarray
    """[n, 2]: a row of `left` and a row of `right`, by the first and then best first."""
    scores: np.ndarray
    capped: np.ndarray
    """The rows of `left` that had more matches than the limit."""
    exact: bool = True


def nearest(
    left: np.ndarray,
    right: np.ndarray | None = None,
    *,
    cutoff: float,
    limit: int,
    groups: tuple[np.ndarray, np.ndarray] | None = None,
    matrix: Matrix | None = None,
) -> Neighbours:
    """For each row of `left`, the best `limit` rows of `right` (or other rows of `left`) that score `cutoff` or more.

    Rows with equal ids in `groups` never match. Scores are dot products, unless `matrix` computes them.
    """
    within = right is None
    if right is None:
        ids = np.arange(len(left)) if groups is None else groups[0]
        right, groups = left, (ids, ids)
    query = _Query(left, right, groups, float(cutoff), min(limit, len(right)), matrix)
    symmetric = within and matrix is None
    pairs = len(left) * len(right) // (2 if symmetric else 1)
    is_large = pairs >= APPROXIMATE_FROM_PAIRS and min(len(left), len(right)) >= APPROXIMATE_FROM_ROWS
    return (_by_clusters(query) if is_large and matrix is None else None) or _all_pairs(query, symmetric)


def has_bf16() -> bool:
    import torch

    return torch.cpu._is_avx512_bf16_supported()


def bf16_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The products' bits as int16, since numpy has no bf16. Positive numbers keep their order."""
    import torch

    a, b = (torch.from_numpy(np.require(each, requirements=["C", "W"])).bfloat16() for each in (left, right))
    return (a @ b.T).view(torch.int16).numpy()


@dataclass(frozen=True)
class _Query:
    left: np.ndarray
    right: np.ndarray
    groups: tuple[np.ndarray, np.ndarray] | None
    cutoff: float
    limit: int
    matrix: Matrix | None

    def of_rows(self, rows: Rows) -> "_Query":
        return replace(self, left=self.left[rows], groups=self.groups and (self.groups[0][rows], self.groups[1]))

    def scores(self, rows: Rows, columns: Rows) -> np.ndarray:
        left, right = _fp32(self.left[rows]), _fp32(self.right[columns])
        return _fp32(self.matrix(left, right)) if self.matrix else left @ right.T


class _Candidates:
    """The pairs that may still be among a row's best. Their scores are right to within `error`."""

    def __init__(self, query: _Query, error: float = 0.0) -> None:
        self.query, self.error = query, np.float32(error)
        self.wanted = query.limit + 1  # one more shows that the limit cut something off
        self.floors = np.full(len(query.left), query.cutoff, np.float32)  # what a row's next candidate must reach
        self.rows, self.columns = (np.arange(len(side), dtype=np.int32) for side in (query.left, query.right))
        self.parts = [(self.rows[:0], self.columns[:0], self.floors[:0])]
        self.kept = self.added = 0

    def offer(self, rows: Rows, columns: Rows, mirrored: bool = False) -> None:
        """Score one tile. If `mirrored`, it also stands for the tile with rows and columns exchanged."""
        query = self.query
        tile = bf16_products(query.left[rows], query.right[columns]) if self.error else query.scores(rows, columns)
        sides = (self.rows[rows], self.columns[columns])
        # Mostly so little reaches even the lowest floor that one pass over the tile serves both sides.
        lowest = min(self.floors[side].min() for side in sides[: 1 + mirrored])
        sparse = self._passing(tile, lowest, tile.size // SPARSE)
        for flipped in (False, True)[: 1 + mirrored]:
            ours, others = sides[:: -1 if flipped else 1]
            floors = self.floors[ours] if flipped else self.floors[ours, None]
            if found := sparse or self._passing(tile, floors, CROWDED * self.wanted * len(ours)):
                at, other_at = found[1::-1] if flipped else found[:2]
                self._add(ours[at], others[other_at], found[2])
            else:
                exact = query.scores(rows, columns) if self.error else tile
                self._add_best(ours, others, exact.T if flipped else exact)
        if self.added > max(self.kept, POOL_SLACK):
            self.trim()

    def trim(self, rescore: bool = False) -> None:
        """Raise each row's floor to the worst score that it would keep, and drop what lies below."""
        rows, others, scores = map(np.concatenate, zip(*self.parts, strict=True))
        self.parts.clear()
        error = np.float32(0) if rescore else self.error
        if rescore:
            scores = _dot_products(self.query.left, self.query.right, rows, others)
        order = _by_row_then_best(rows, scores)
        rows, others, scores = rows[order], others[order], scores[order]
        ranks = _ranks(rows)
        last = ranks == self.wanted - 1
        self.floors[rows[last]] = np.maximum(self.floors[rows[last]], scores[last] - error)
        keep = scores + error >= self.floors[rows] if error else (ranks < self.wanted) & (scores >= self.query.cutoff)
        self.parts.append((rows[keep], others[keep], scores[keep]))
        self.kept, self.added = int(keep.sum()), 0
        if self.kept > CROWDED * self.wanted * len(self.floors):  # too many near ties to carry along
            self.trim(rescore=True)

    def result(self) -> Neighbours:
        self.trim()
        if self.error:
            self.trim(rescore=True)
        rows, others, scores = self.parts[0]
        shown = _ranks(rows) < self.query.limit
        pairs = np.stack([rows[shown], others[shown]], axis=1, dtype=np.int64)
        return Neighbours(pairs, scores[shown], rows[~shown].astype(np.int64))

    def _passing(self, tile: np.ndarray, floors: np.ndarray, most: int) -> tuple[np.ndarray, ...] | None:
        """The rows, columns and scores that may reach the floors, unless they are more than `most`."""
        passing = tile >= (((floors - self.error).view(np.int32) >> 16).astype(np.int16) if self.error else floors)
        if np.count_nonzero(passing) > most:
            return None
        cells = np.flatnonzero(passing)
        scores = tile.ravel()[cells]
        scores = (scores.astype(np.int32) << 16).view(np.float32) if self.error else scores
        return *np.divmod(cells, tile.shape[1]), scores

    def _add(self, rows: np.ndarray, others: np.ndarray, scores: np.ndarray) -> None:
        keep = scores + self.error >= self.floors[rows]
        if groups := self.query.groups:
            keep &= groups[0][rows] != groups[1][others]
        self.parts.append((rows[keep], others[keep], scores[keep]))
        self.added += len(self.parts[-1][0])

    def _add_best(self, rows: np.ndarray, others: np.ndarray, tile: np.ndarray) -> None:
        passing = tile >= self.query.cutoff
        if groups := self.query.groups:
            passing &= groups[0][rows][:, None] != groups[1][others]
        losses = np.ascontiguousarray(np.where(passing, -tile, np.inf))
        best = np.argpartition(losses, self.wanted - 1)[:, : self.wanted]
        scores = -np.take_along_axis(losses, best, 1)
        self.floors[rows] = np.maximum(self.floors[rows], scores.min(1))
        at, place = np.nonzero(scores > -np.inf)
        self._add(rows[at], others[best[at, place]], scores[at, place])


def _all_pairs(query: _Query, symmetric: bool = False) -> Neighbours:
    """Exact. If `symmetric`, only the upper triangle is multiplied."""
    height, width = len(query.left), len(query.right)
    error = 0.0
    if query.matrix is None and height * width >= BF16_FROM_PAIRS and has_bf16():
        error = BF16_ERROR * _longest(query.left) * _longest(query.right)
    candidates = _Candidates(query, error if query.cutoff > 2 * error else 0.0)  # bf16 is compared as positive
    for rows in _with_progress(_blocks(height, TILE)):
        for columns in _blocks(width, TILE, rows.start if symmetric else 0):
            candidates.offer(rows, columns, mirrored=symmetric and rows != columns)
    return candidates.result()


def _by_clusters(query: _Query) -> Neighbours | None:
    """An inverted file: FAISS clusters `right`, and a row is scored against its closest clusters alone.

    Scoring a cluster is one matrix product over the caller's vectors. FAISS's own inverted lists would hold a second
    copy of them, and could not leave a row's own group out. None means that the clusters would save too little.
    """
    import faiss

    left, right, random = query.left, query.right, np.random.default_rng(0)
    count = 2 * int(len(right) ** 0.5)
    kmeans = faiss.Kmeans(right.shape[1], count, niter=8, spherical=True, min_points_per_centroid=1)
    kmeans.train(_fp32(right[_sample(random, len(right), 32 * count)]))

    def closest(vectors: np.ndarray, probes: int) -> np.ndarray:
        blocks = (kmeans.index.search(_fp32(vectors[rows]), probes)[1] for rows in _blocks(len(vectors), TILE))
        return np.concatenate([block.astype(np.int32) for block in blocks])

    # How many clusters a row must look in depends on the vectors, so it is measured on an exact search of a sample.
    homes = closest(right, 1)
    sample = query.of_rows(_sample(random, len(left), RECALL_SAMPLE))
    rows, others = _all_pairs(sample).pairs.T
    places = np.argsort(closest(sample.left, count))[rows, homes[others, 0]]
    probes = max(MIN_PROBES, int(np.quantile(places, RECALL, method="higher")) + 1 if len(places) else 0)
    if probes > count // 4:
        return None

    members, pairs, scores, capped = _rows_by_cluster(homes, count), [], [], []
    for block in _with_progress(_blocks(len(left), PROBES_AT_ONCE // probes)):
        candidates, chosen = _Candidates(query.of_rows(block)), closest(left[block], probes)
        for clusters in (chosen[:, :1], chosen[:, 1:]):  # the closest first, which raises the floors for the rest
            for visitors, residents in zip(_rows_by_cluster(clusters, count), members, strict=True):
                for some in _blocks(len(visitors), TILE):
                    for columns in _blocks(len(residents), TILE):
                        candidates.offer(visitors[some], residents[columns])
            candidates.trim()
        found = candidates.result()
        pairs.append(found.pairs + np.array([block.start, 0]))
        scores.append(found.scores)
        capped.append(found.capped + block.start)
    return Neighbours(np.concatenate(pairs), np.concatenate(scores), np.concatenate(capped), exact=False)


def _rows_by_cluster(clusters: np.ndarray, count: int) -> list[np.ndarray]:
    """[rows, probes] -> for each cluster, the rows that name it."""
    order = np.argsort(clusters.ravel(), kind="stable")
    starts = np.searchsorted(clusters.ravel()[order], np.arange(count + 1))
    return [order[start:end] // clusters.shape[1] for start, end in pairwise(starts)]


def _by_row_then_best(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """As `np.lexsort((-scores, rows))`, but several times faster, through one integer key."""
    bits = scores.view(np.int32)
    rising = bits ^ ((bits >> 31) & 0x7FFFFFFF)  # a negative float's bits run backwards
    return np.argsort((rows.astype(np.int64) << 32) - rising, kind="stable")


def _ranks(rows: np.ndarray) -> np.ndarray:
    """Sorted rows -> 0, 1, 2... within each."""
    sizes = np.bincount(rows)
    return np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def _dot_products(left: np.ndarray, right: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    scores = np.empty(len(rows), np.float32)
    for block in _blocks(len(rows), 64):  # few enough to stay in the cache
        scores[block] = np.vecdot(_fp32(left[rows[block]]), _fp32(right[others[block]]))
    return scores


def _longest(vectors: np.ndarray) -> float:
    return max(float(np.linalg.norm(_fp32(vectors[rows]), axis=1).max()) for rows in _blocks(len(vectors), TILE))


def _sample(random: np.random.Generator, count: int, size: int) -> np.ndarray:
    return np.sort(random.choice(count, min(size, count), replace=False))


def _blocks(end: int, size: int, start: int = 0) -> Iterator[slice]:
    return (slice(at, at + size) for at in range(start, end, size))


def _with_progress(blocks: Iterator[slice]) -> Iterable[slice]:
    return tqdm(list(blocks), "searching", unit="block", delay=5, leave=False, disable=None)


def _fp32(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, np.float32)
