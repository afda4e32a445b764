"""How much wording two snippets share, whatever their variables are called.

Every name that a program defines becomes one placeholder; keywords, library names and literals stay. The overlap is
the share of the smaller snippet's short token runs that the larger one has too. Short runs survive moved statements
and reworded loops, and measuring against the smaller side means that padding a copy does not hide it.
"""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

RUN_LENGTHS = (1, 2)
MOST_PADDING = 3  # past this ratio of sizes, size counts again: any short program is contained in a long one
THRESHOLD = 0.9  # reached by nine in ten of the disguised copies in benchmarks/plagiarism.py
OWN_NAME = 1
MIXER = np.uint64(0x9E3779B97F4A7C15)


def token_ids(tokens: Sequence[str], variables: Sequence[int]) -> np.ndarray:
    ids = [OWN_NAME if own else xxh3_64_intdigest(token.encode()) for token, own in zip(tokens, variables, strict=True)]
    return np.array(ids, np.uint64)


def run_hashes(ids: np.ndarray, length: int) -> np.ndarray:
    """A hash for each run of `length` tokens, by its first token's position."""
    count = max(len(ids) - length + 1, 0)
    hashes = np.full(count, length, np.uint64)
    for offset in range(length):
        hashes = _mix(hashes, ids[offset : offset + count])
    return hashes


def whole_runs(chosen: np.ndarray, length: int) -> np.ndarray:
    """For each run of `length` tokens, whether all its tokens are chosen."""
    totals = np.concatenate([[0], np.cumsum(chosen)])
    return totals[length:] - totals[:-length] == length


def covered(ids: np.ndarray, known_runs: np.ndarray, length: int) -> np.ndarray:
    """For each token, whether it lies in a run whose hash is among the sorted `known_runs`."""
    if len(ids) < length or not len(known_runs):
        return np.zeros(len(ids), bool)
    return np.convolve(_among(run_hashes(ids, length), known_runs), np.ones(length)) > 0


def signature(ids: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The runs of `own` tokens as a sorted set, in which a run's second occurrence is another member than its first."""
    runs = np.sort(np.concatenate([run_hashes(ids, length)[whole_runs(own, length)] for length in RUN_LENGTHS]))
    occurrences = np.arange(len(runs)) - np.searchsorted(runs, runs)
    return np.sort(_mix(runs, occurrences.astype(np.uint64)).astype(np.uint32))


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Of two signatures, from 0 to 1."""
    return float(_share(int(np.count_nonzero(_among(a, b))), len(a), len(b))) if len(b) else 0.0


class SignatureMatrix:
    """Many signatures, arranged for finding the overlap of a few others with every one of them."""

    def __init__(self, signatures: Sequence[np.ndarray]) -> None:
        from scipy.sparse import csr_array

        self.sizes = np.array([len(each) for each in signatures])
        self.runs, columns = np.unique(np.concatenate(signatures), return_inverse=True)
        starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self.holders = csr_array((np.ones(len(columns), np.int8), columns, starts)).T.tocsr()  # [runs, snippets]

    def overlaps(self, signatures: Sequence[np.ndarray]) -> np.ndarray:
        """[len(signatures), snippets]"""
        result = np.empty((len(signatures), len(self.sizes)))
        for row, each in enumerate(signatures):
            holders = self.holders[np.searchsorted(self.runs, each[_among(each, self.runs)])].indices
            result[row] = _share(np.bincount(holders, minlength=len(self.sizes)), len(each), self.sizes)
        return result


def _share(shared: np.ndarray | int, size: int, other_sizes: np.ndarray | int) -> np.ndarray:
    return shared / np.maximum(np.minimum(size, other_sizes), np.maximum(size, other_sizes) / MOST_PADDING)


def _among(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    return known.take(np.searchsorted(known, values), mode="clip") == values


def _mix(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    hashes = (hashes * MIXER + values) * MIXER
    return hashes ^ (hashes >> np.uint64(32))
