"""A snippet as a set of hashed terms, which are short runs of its source tokens."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from clonegraph.features import ragged

TERM_BITS = 22
TERMS = 1 << TERM_BITS
BLOCK = 1 << 9  # snippets whose terms are held at once; a snippet's number and a term then fit an int32
_FILLER = frozenset("(),:.=;{}")
_ODD = np.uint64(0x9E3779B97F4A7C15)


def find_terms(parsed: pa.Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Block by block: each snippet's distinct terms in order, end to end, and how many each snippet has.

    Stored runs depend on these hashes: they are part of the format.
    """
    for start in range(0, len(parsed), BLOCK):
        block = parsed.slice(start, BLOCK)
        keys = [owner << TERM_BITS | (hashes >> (64 - TERM_BITS)).astype(np.int32) for owner, hashes in _all(block)]
        ordered = np.sort(np.concatenate(keys))
        distinct = ordered[np.diff(ordered, prepend=np.int32(-1)) != 0]
        yield distinct & (TERMS - 1), np.bincount(distinct >> TERM_BITS, minlength=len(block))


def _all(parsed: pa.Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    encoded = pc.list_flatten(parsed["tokens"]).combine_chunks().dictionary_encode()
    words, entry = [word.replace("'", '"') for word in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()
    exact, folded = (_hashes(spellings)[entry] for spellings in (words, [word.lower() for word in words]))
    owner = ragged.owners(ragged.lengths(parsed["tokens"])).astype(np.int32)
    is_name = ragged.flat(parsed["variables"]) > 0
    telling = ~is_name & np.array([word not in _FILLER for word in words], bool)[entry]

    yield from _runs(owner, np.where(is_name, np.uint64(0), exact), kind=1, sizes=(1, 2, 3))
    yield from _runs(owner, folded, kind=2, sizes=(1, 2))
    yield from _runs(owner[telling], exact[telling], kind=3, sizes=(2,))


def _runs(
    owner: np.ndarray, tokens: np.ndarray, kind: int, sizes: tuple[int, ...]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    hashes = np.full(len(tokens), kind, np.uint64)
    for size in range(1, max(sizes) + 1):
        last = tokens[size - 1 :]
        hashes = _mix(hashes[: len(last)], last)
        if size in sizes:
            inside = owner[size - 1 :] == owner[: len(last)]
            yield owner[size - 1 :][inside], hashes[inside]


def _hashes(words: list[str]) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(word.encode()) for word in words], np.uint64)


def _mix(state: np.ndarray, value: np.ndarray) -> np.ndarray:
    mixed = state * _ODD + value
    return (mixed ^ (mixed >> 32)) * _ODD
