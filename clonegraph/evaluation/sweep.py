"""One pass over every pair of a split's snippets, a tile at a time, for all that needs the whole matrix."""

from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from clonegraph.data.pool import Part
from clonegraph.data.sampling import sample_pairs
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.measures import Tally
from clonegraph.evaluation.systems import System
from clonegraph.metrics import Ranking, upper_tiles

LEVELS = 1 << 16
COUNTED_AT_ONCE = 1 << 15  # scores; so few stay in the cache from step to step
SAMPLED_NON_CLONES, SAMPLED_CLONES = 200_000, 20_000  # about how many are kept for the bootstrap


@dataclass(frozen=True)
class Sweep:
    tally: Tally  # of every pair, on LEVELS even steps with the threshold on an edge
    pairs: np.ndarray  # [sampled, 3], the same for every system
    scores: np.ndarray  # [sampled]
    precisions: np.ndarray  # [snippets], average precision at R; NaN for a repeat
    precisions_among: dict[str, np.ndarray]  # the same with one language's snippets as candidates, for mixed data


def sweep(system: System, eval_set: EvaluationSet) -> Sweep:
    distinct = np.flatnonzero(eval_set.is_distinct)
    groups, languages = eval_set.groups[distinct], eval_set.languages[distinct]

    def matrix(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return system.matrix(distinct[rows], distinct[columns])

    names = np.unique(languages).tolist()
    overall = Ranking(matrix, groups, np.ones(len(groups), bool))
    by_language = {name: Ranking(matrix, groups, languages == name) for name in names if len(names) > 1}
    histogram = Histogram(system)
    pairs = _sample_pairs(groups, eval_set.config.data_seed)
    first, second = np.sort(pairs[:, :2], axis=1).T
    scores = np.empty(len(pairs), np.float32)

    for rows, columns in tqdm(upper_tiles(len(groups)), f"All pairs, {system.name}", delay=5, leave=False):
        tile = matrix(rows, columns)
        for ranking in (overall, *by_language.values()):
            ranking.add(rows, columns, tile)

        is_clone = groups[rows, None] == groups[columns]
        if rows[0] == columns[0]:
            later = rows[:, None] < columns  # each pair once
            histogram.add(tile[later], is_clone[later])
        else:
            histogram.add(tile.ravel(), is_clone.ravel())

        start, end = np.searchsorted(first, [rows[0], rows[-1] + 1])
        here = start + np.flatnonzero((second[start:end] >= columns[0]) & (second[start:end] <= columns[-1]))
        scores[here] = tile[first[here] - rows[0], second[here] - columns[0]]

    def by_snippet(ranking: Ranking) -> np.ndarray:
        precisions = np.full(len(eval_set), np.nan)
        if groups.min() < groups.max():  # within one problem every ranking is perfect
            precisions[distinct] = ranking.finish()
        return precisions

    pairs[:, :2] = distinct[pairs[:, :2]]
    among = {name: by_snippet(ranking) for name, ranking in by_language.items()}
    return Sweep(histogram.tally(), pairs, scores, by_snippet(overall), among)


class Histogram:
    """The levels span twice the range of the sample's scores; a score beyond that joins the first or the last."""

    def __init__(self, system: System) -> None:
        self.flagged = LEVELS // 2 if system.has_threshold else None
        self.middle = np.float32(system.cut if system.has_threshold else np.median(system.scores))
        self.scale = np.float32(LEVELS / 4 / max(float(np.abs(system.scores - self.middle).max()), 1e-6))
        self.pairs, self.clones = np.zeros((2, LEVELS), np.int64)

    def add(self, scores: np.ndarray, is_clone: np.ndarray) -> None:
        for counts, values in ((self.pairs, scores), (self.clones, scores[is_clone])):
            for start in range(0, len(values), COUNTED_AT_ONCE):
                levels = values[start : start + COUNTED_AT_ONCE] - self.middle
                levels *= self.scale
                np.floor(levels, out=levels)  # before the shift, which would round a score up to the threshold
                levels += LEVELS // 2
                np.add.at(counts, levels.clip(0, LEVELS - 1, out=levels).astype(np.intp), 1)

    def tally(self) -> Tally:
        return Tally(np.stack([self.pairs - self.clones, self.clones])[:, ::-1], self.flagged)


def _sample_pairs(groups: np.ndarray, seed: int) -> np.ndarray:
    """A uniform sample of each class (all of a small one), sorted by the earlier snippet."""
    everything, random = Part(np.arange(len(groups))), np.random.default_rng(seed)
    natural = sample_pairs(everything, groups, SAMPLED_NON_CLONES, False, random)
    balanced = sample_pairs(everything, groups, 2 * SAMPLED_CLONES, True, random)
    pairs = np.concatenate([natural[natural[:, 2] == 0], balanced[balanced[:, 2] == 1]]).astype(np.int64)
    return pairs[np.argsort(pairs[:, :2].min(axis=1))]
