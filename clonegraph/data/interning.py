"""Numbering the distinct values of columns that are too large to hold."""

import numpy as np
import pyarrow as pa

from clonegraph.data.arrow import numbers

PENDING_BYTES = 96 << 20


class Interner:
    """Numbers strings by first appearance, in linear time, holding little more than the distinct ones."""

    def __init__(self) -> None:
        self._distinct = pa.nulls(0, pa.string())
        self._pending: list[pa.Array] = []
        self._pending_bytes = 0
        self._numbers = [np.empty(0, np.int32)]

    def add(self, column: pa.ChunkedArray) -> None:
        self._pending += column.chunks
        self._pending_bytes += column.nbytes
        # Arrow's hash table lasts for one call, so each call hashes the known strings again: keep that the lesser part.
        if self._pending_bytes > max(PENDING_BYTES, 2 * self._distinct.nbytes):
            self._encode()

    def finish(self) -> tuple[pa.Array, np.ndarray]:
        """The distinct strings, and the number of each string that was added, in order."""
        self._encode()
        return self._distinct, np.concatenate(self._numbers)

    def _encode(self) -> None:
        if self._pending:
            encoded = pa.chunked_array([self._distinct, *self._pending]).dictionary_encode()
            indices = np.concatenate([numbers(chunk.indices) for chunk in encoded.chunks])
            self._numbers.append(indices[len(self._distinct) :])
            self._distinct = encoded.chunks[-1].dictionary
            self._pending, self._pending_bytes = [], 0


def number_rows(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of some int32 columns; also gives one position of each.

    The first column is already numbered from 0 and nearly always decides the others, so only the exceptions are sorted.
    """
    ids = columns[0].copy()
    position = np.zeros(ids.max(initial=-1) + 1, np.int32)
    position[ids[::-1]] = np.arange(len(ids), dtype=np.int32)[::-1]
    differs = np.zeros(len(ids), bool)
    for column in columns[1:]:
        differs |= column != column[position][ids]
    others = np.flatnonzero(differs)
    rows = np.stack([column[others] for column in columns], axis=1)
    _, first, inverse = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    ids[others] = len(position) + inverse
    return ids, np.concatenate([position, others[first]])
