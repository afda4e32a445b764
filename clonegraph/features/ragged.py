"""Arrow list columns as flat numpy arrays, so that no loop runs over tokens."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.Array | pa.ChunkedArray


def flat(column: Column) -> np.ndarray:
    return pc.list_flatten(column).to_numpy(zero_copy_only=False)


def lengths(column: Column) -> np.ndarray:
    return pc.list_value_length(column).to_numpy(zero_copy_only=False).astype(np.int64)


def offsets(counts: np.ndarray) -> np.ndarray:
    """[2, 3] -> [0, 2, 5]"""
    result = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=result[1:])
    return result


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[10, 20], [2, 3] -> [10, 11, 20, 21, 22]"""
    bounds = offsets(counts)
    result = np.repeat(starts - bounds[:-1], counts)
    result += np.arange(bounds[-1])
    return result


def owners(counts: np.ndarray) -> np.ndarray:
    """[2, 3] -> [0, 0, 1, 1, 1]"""
    return np.repeat(np.arange(len(counts)), counts)


def nest(values: np.ndarray | pa.Array, counts: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(offsets(counts), pa.int32()), pa.array(values))


def keep(values: np.ndarray, counts: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values that are kept, and how many are left in each list."""
    places = np.flatnonzero(kept)
    return values[places], np.diff(np.searchsorted(places, offsets(counts)))


def renumber(column: Column, base: np.ndarray) -> np.ndarray:
    """Lists of indices, flattened, each list counted from its own base."""
    return flat(column) + np.repeat(base, lengths(column))
