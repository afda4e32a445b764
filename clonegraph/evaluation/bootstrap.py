"""Intervals that respect how pairs depend on each other: whole problems are resampled, never single pairs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from clonegraph.evaluation.measures import Tally, levels_reaching, measure
from clonegraph.metrics import row_blocks

RESAMPLES = 1000
QUANTILES = np.concatenate([np.linspace(0, 1, 65), 1 - np.geomspace(1e-4, 0.05, 64)])


@dataclass(frozen=True)
class Estimate:
    """A figure and its value in each resample. Estimates from one Bootstrap subtract to a paired difference."""

    value: float
    resampled: np.ndarray

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    def interval(self) -> list[float] | None:
        defined = self.resampled[np.isfinite(self.resampled)]
        return np.quantile(defined, [0.025, 0.975]).tolist() if len(defined) else None


class Bootstrap:
    """Seeded resamples of the units (problems, or snippets where there are none) that snippets belong to."""

    def __init__(self, units: np.ndarray, seed: int) -> None:
        self.units = np.unique(units, return_inverse=True)[1]  # per snippet
        count = int(self.units.max()) + 1
        random = np.random.default_rng(seed)
        self.times_drawn = np.empty((count, RESAMPLES), np.uint8)
        for resample in range(RESAMPLES):
            self.times_drawn[:, resample] = np.bincount(random.integers(count, size=count), minlength=count)

    def mean(self, values: np.ndarray) -> Estimate:
        """The mean of a value per snippet, leaving out NaN."""
        known = np.isfinite(values)
        sums, sizes = (np.bincount(self.units, weights) for weights in (np.where(known, values, 0), known))
        drawn = np.einsum("ku,ur->kr", np.stack([sums, sizes]), self.times_drawn)
        with np.errstate(invalid="ignore"):
            return Estimate(float(sums.sum() / sizes.sum()), drawn[0] / drawn[1])

    def measures(self, exact: Tally, pairs: np.ndarray, scores: np.ndarray, cut: float) -> dict[str, Estimate]:
        """The measures of `exact`, with resamples from `pairs`: the pairs tallied there, or a sample of each class."""
        if not len(pairs):
            return {name: Estimate(np.nan, np.full(RESAMPLES, np.nan)) for name in measure(exact)}
        labels = pairs[:, 2]
        # Resamples are tallied on a few hundred levels, finest among the highest non-clones.
        steps = [np.quantile(scores[labels == label], QUANTILES) for label in np.unique(labels)]
        edges = np.unique(np.concatenate([*steps, [np.nan_to_num(cut)]]))
        levels = len(edges) + 1
        level = len(edges) - np.searchsorted(edges, scores, side="right")
        counts = self._counts(pairs, labels * levels + level, 2 * levels).reshape(-1, 2, levels)
        # The share of clones is set by how pairs are chosen, so every resample keeps it.
        sizes, drawn = exact.counts.sum(axis=-1), counts.sum(axis=-1)
        counts *= (sizes / np.maximum(drawn, 1))[..., None]
        usable = ((drawn > 0) == (sizes > 0)).all(axis=1)  # a resample that lost a whole class says nothing
        usable &= len(self.times_drawn) > 2  # of two problems, every other resample is the data itself
        coarse = measure(Tally(counts, levels_reaching(edges, cut)))
        estimates = {}
        for name, value in measure(exact).items():
            moved = np.where(usable, coarse[name], np.nan) - coarse[name][0]
            estimates[name] = Estimate(float(value), np.clip(value + moved[1:], 0, 1))
        return estimates

    def _counts(self, pairs: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
        """Pairs per column, as they are and then in each resample: [1 + RESAMPLES, width].

        Of problems drawn m and n times, a pair within one is present m times, and a pair across the two m x n times.
        """
        ends = np.sort(self.units[pairs[:, :2]], axis=1)
        cells, cell = np.unique(ends[:, 0] * len(self.times_drawn) + ends[:, 1], return_inverse=True)
        first, second = np.divmod(cells, len(self.times_drawn))
        by_cell = sparse.csr_array((np.ones(len(pairs), np.float32), (cell, columns)), shape=(len(cells), width))
        counts = np.zeros((width, RESAMPLES))
        for rows in row_blocks(len(cells), RESAMPLES):
            partners = self.times_drawn[second[rows]]
            partners[first[rows] == second[rows]] = 1
            counts += by_cell[rows].T @ np.multiply(self.times_drawn[first[rows]], partners, dtype=np.float32)
        return np.vstack([np.bincount(columns, minlength=width), counts.T])
