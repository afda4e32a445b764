"""Hashes of n-grams, which are runs of source tokens. Stored runs and indexes depend on their values."""

from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Tokens:
    """The tokens of a parsed table end to end, with each distinct spelling handled once."""

    def __init__(self, parsed: pa.Table) -> None:
        encoded = pc.list_flatten(parsed["tokens"]).combine_chunks().dictionary_encode()
        self.spellings: list[str] = encoded.dictionary.to_pylist()
        self.spelling: np.ndarray = np.from_dlpack(encoded.indices)  # to_numpy would import pandas
        self.counts: np.ndarray = np.from_dlpack(pc.list_value_length(parsed["tokens"]).combine_chunks())
        self.snippet: np.ndarray = np.arange(len(parsed), dtype=np.int32).repeat(self.counts.astype(np.intp))
        variables: np.ndarray = np.from_dlpack(pc.list_flatten(parsed["variables"]).combine_chunks())
        self.is_own_name = variables > 0

    def hashes(self, respell: Callable[[str], str] = str, *, mask_names: bool = False) -> np.ndarray:
        """One for each token. With `mask_names`, all the names that a snippet defines are one and the same."""
        hashes = hash_words(map(respell, self.spellings))[self.spelling]
        return np.where(self.is_own_name, np.uint64(0), hashes) if mask_names else hashes

    def expanded(self, split: Callable[[str], list[str]]) -> tuple[np.ndarray, np.ndarray]:
        """With each token replaced by the words that `split` gives: each word's snippet, and its hash."""
        words = list(map(split, self.spellings))
        bounds = np.cumsum([0, *map(len, words)])
        counts = np.diff(bounds)[self.spelling]
        places = np.repeat(bounds[self.spelling + 1] - counts.cumsum(), counts) + np.arange(counts.sum())
        return np.repeat(self.snippet, counts), hash_words(word for some in words for word in some)[places]

    def delete(self, places: np.ndarray) -> None:
        self.spelling, self.snippet = np.delete(self.spelling, places), np.delete(self.snippet, places)
        self.is_own_name = np.delete(self.is_own_name, places)
        self.counts = np.bincount(self.snippet, minlength=len(self.counts))


def hash_words(words: Iterable[str]) -> np.ndarray:
    return np.array([xxh3_64_intdigest(word.encode()) for word in words], np.uint64)


def ngrams(
    hashes: np.ndarray, snippet: np.ndarray, sizes: Collection[int], salt: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size, smallest first: where each n-gram that lies within one snippet starts, and its hash."""
    state = np.full(len(hashes), salt, np.uint64)
    for size in range(1, max(sizes) + 1):
        last = hashes[size - 1 :]
        state = mix(state[: len(last)], last)
        if size in sizes:
            starts = np.flatnonzero(snippet[size - 1 :] == snippet[: len(last)])
            yield starts, state[starts]


def mix(state: np.ndarray, value: np.ndarray | np.uint64) -> np.ndarray:
    """The high bits of the result are the best mixed."""
    mixed = state * _ODD + value
    return (mixed ^ (mixed >> 32)) * _ODD
