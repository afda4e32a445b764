"""How much wording two snippets share, whatever their variables are called.

Each snippet is a set of token runs and a set of single words. A run or word weighs more the fewer snippets of the
collection have it, and two sets are compared by the cosine. Copiers keep long runs, so these decide. A copy whose
statements were all reworded still keeps the original's literals and library calls, so the words count too, but less.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from clonegraph.detection.snippets import PUNCTUATION, Profile, Stream, masked
from clonegraph.source.ngrams import ngrams

LOWEST_CUTOFF, HIGHEST_CUTOFF = 0.45, 0.8
LONE_WORD_SHARE = 0.75  # for a collection of two
HEADROOM = 0.35  # the cutoff lies this far from the usual overlap with a near neighbour towards 1
USUAL_RANK = 3  # of that neighbour: the closest two may be copies
SAMPLE = 200
PRUNED = 0.6  # the part of a cutoff that the commonest runs, which a search leaves out at first, can make up
BLOCK_CELLS = 1 << 23
PAIRS_AT_ONCE = 4096


@dataclass(frozen=True)
class Recipe:
    """`python -m benchmarks.plagiarism --choose` compares the alternatives."""

    run_lengths: tuple[int, ...] = (4, 8, 16)
    rarity_power: float = 1.5
    word_share: float = 0.5


class Sets:
    """A set of hashes for each row, as unit vectors."""

    def __init__(self, hashes: np.ndarray, rows: np.ndarray, counted: np.ndarray, power: float) -> None:
        entries = np.sort(hashes >> 32 << 32 | rows.astype(np.uint64))
        entries = entries[_differs(entries)]
        rows, is_first = entries.astype(np.int32), _differs(entries >> 32)
        column = np.cumsum(is_first) - 1
        self.holders = np.bincount(column, counted[rows])
        # Held by two is as rare as a shared run can be, so a lone pair is weighed evenly.
        weights = (np.log((max(counted.sum(), 2) + 2) / np.maximum(self.holders, 2)) ** power)[column]
        values = np.sqrt(weights / np.bincount(rows, weights)[rows]).astype(np.float32)
        starts = np.append(np.flatnonzero(is_first), len(rows))
        self.by_column = csr_array((values, rows, starts), shape=(len(starts) - 1, len(counted)))
        self.by_row = self.by_column.T.tocsr()

    def of_pairs(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cosine, with the weights and without."""
        weighted, shared = np.zeros((2, len(pairs)))
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            at = slice(start, start + PAIRS_AT_ONCE)
            products = self.by_row[pairs[at, 0]] * self.by_row[pairs[at, 1]]
            weighted[at], shared[at] = products.astype(np.float64).sum(axis=1), np.diff(products.indptr)
        return weighted, shared / np.sqrt(np.maximum(np.diff(self.by_row.indptr)[pairs].prod(axis=1, dtype=float), 1))

    def candidates(self, rows: np.ndarray, cutoff: float) -> np.ndarray:
        """Every pair of one of `rows` with any other whose cosine reaches `cutoff`, and some that fall short."""
        if cutoff > 1:
            return np.empty((0, 2), np.int64)
        queries = self.by_row[rows]
        row = np.repeat(np.arange(len(rows)), np.diff(queries.indptr))
        # Most of the work would go into the runs that many rows have, and these weigh the least.
        order = np.argsort(row + queries.data.astype(np.float64) / 2)
        mass = np.cumsum(queries.data[order].astype(np.float64) ** 2)
        mass -= np.append(0, mass)[queries.indptr[:-1]][row]
        queries.data[order[mass < (PRUNED * cutoff) ** 2]] = 0
        queries.eliminate_zeros()
        products = (queries @ self.by_column).tocoo()
        passes = products.data >= (1 - PRUNED) * cutoff - 1e-5
        return np.stack([rows[products.row[passes]], products.col[passes]], axis=1)


class Overlaps:
    """The overlaps among rows, each of which is one or more snippets. The `counted` rows decide what is rare."""

    def __init__(self, rows: Sequence[Sequence[Profile]], counted: np.ndarray, recipe: Recipe | None = None) -> None:
        recipe = recipe or Recipe()
        stream = Stream.of([profile for row in rows for profile in row])
        row = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows)))[stream.snippet]
        hashes, is_word = masked(stream.words), stream.words & PUNCTUATION == 0
        starts, found = map(np.concatenate, zip(*ngrams(hashes, stream.snippet, recipe.run_lengths), strict=True))
        self.runs = Sets(found, row[starts], counted, recipe.rarity_power)
        self.words = Sets(hashes[is_word] << 32, row[is_word], counted, recipe.rarity_power)
        self.size = len(rows)
        # Few snippets cannot show what is common. Runs then overlap more by chance, and the words must keep pace.
        doubt = (2 / max(int(counted.sum()), 2)) ** 2
        self.least_cutoff = LOWEST_CUTOFF + (HIGHEST_CUTOFF - LOWEST_CUTOFF) * doubt
        self.word_share = recipe.word_share + (LONE_WORD_SHARE - recipe.word_share) * doubt

    def of_pairs(self, pairs: np.ndarray) -> np.ndarray:
        """[n, 2] -> [n], from 0 to 1."""
        return self._joined(self.runs.of_pairs(pairs)[0], self.words.of_pairs(pairs)[0])

    def plain(self, pairs: np.ndarray) -> np.ndarray:
        """The share of runs that two have in common, which depends on no other snippet."""
        return self.runs.of_pairs(pairs)[1]

    def matrix(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """[len(rows), len(others)]"""
        parts = ((sets.by_row[rows] @ sets.by_row[others].T).toarray() for sets in (self.runs, self.words))
        return self._joined(*parts)

    def above(self, rows: np.ndarray, others: np.ndarray, cutoff: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For a few of `rows` at a time: their pairs with `others` that reach `cutoff`, and the overlaps."""
        is_other = np.isin(np.arange(self.size), others)
        height = max(1, BLOCK_CELLS // self.size)
        for start in range(0, len(rows), height):
            block = rows[start : start + height]
            if cutoff < LOWEST_CUTOFF / 2:  # nothing could be pruned
                values = self.matrix(block, others).ravel()
                pairs = np.stack([np.repeat(block, len(others)), np.tile(others, len(block))], axis=1)
            else:
                found = self.runs.candidates(block, cutoff), self.words.candidates(block, cutoff / self.word_share)
                pairs = np.concatenate(found)
                pairs = np.unique(pairs[is_other[pairs[:, 1]] & (pairs[:, 0] != pairs[:, 1])], axis=0)
                values = self.of_pairs(pairs)
            passes = (values >= cutoff) & (pairs[:, 0] != pairs[:, 1])
            yield pairs[passes], values[passes]

    def cutoff(self, rows: np.ndarray) -> float:
        """The overlap that stands out among these distinct rows: short tasks leave honest solutions much alike."""
        nearest = np.sort(self.matrix(spread_out(rows, SAMPLE), rows), axis=1)[:, ::-1]
        usual = float(np.median(nearest[:, min(USUAL_RANK, len(rows) - 1)]))
        return round(min(max(usual + (1 - usual) * HEADROOM, self.least_cutoff), HIGHEST_CUTOFF), 2)

    def rare_runs(self, most_holders: float) -> np.ndarray:
        """For each row, how many of its runs are held by no more than that many counted rows."""
        return (self.runs.by_row > 0) @ (self.runs.holders <= most_holders).astype(np.int32)

    def _joined(self, runs: np.ndarray, words: np.ndarray) -> np.ndarray:
        return np.maximum(runs, self.word_share * words).astype(np.float64).round(5).clip(0, 1)


def spread_out(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[:: -(-len(rows) // count) or 1]


def _differs(values: np.ndarray) -> np.ndarray:
    """For each of these sorted values, whether it is the first of its kind."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]
