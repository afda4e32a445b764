"""A snippet as a set of hashed terms: runs of source tokens, and the two ends of each data-flow edge."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from clonegraph.features import ragged

TERM_BITS = 20
TERMS = 1 << TERM_BITS
_FILLER = pa.array(list("(),:.=;{}"))
_ODD = np.uint64(0x9E3779B97F4A7C15)


def find_terms(parsed: pa.Table, graph: bool) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (snippet, term) pairs, sorted. Stored runs depend on these hashes: they are part of the format."""
    keys = [owner << TERM_BITS | (hashes >> (64 - TERM_BITS)).astype(np.int64) for owner, hashes in _all(parsed, graph)]
    ordered = np.sort(np.concatenate(keys))
    distinct = ordered[np.diff(ordered, prepend=-1) > 0]
    return distinct >> TERM_BITS, distinct & (TERMS - 1)


def _all(parsed: pa.Table, graph: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    encoded = pc.list_flatten(parsed["tokens"]).combine_chunks().dictionary_encode()
    words, entry = [word.replace("'", '"') for word in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()
    exact, folded = (_hashes(spellings)[entry] for spellings in (words, [word.lower() for word in words]))
    counts, is_name = ragged.lengths(parsed["tokens"]), ragged.flat(parsed["variables"]) > 0
    owner = ragged.owners(counts)
    nameless = np.where(is_name, np.uint64(0), exact)
    telling = ~is_name & ~pc.is_in(encoded.dictionary, _FILLER).to_numpy(zero_copy_only=False)[entry]

    yield from _runs(owner, nameless, kind=1, sizes=(1, 2, 3))
    yield from _runs(owner, folded, kind=2, sizes=(1, 2))
    yield from _runs(owner[telling], exact[telling], kind=3, sizes=(2,))
    if graph:
        bounds = ragged.offsets(counts)
        ends = [ragged.renumber(parsed[name], bounds[:-1]) for name in ("edge_to", "edge_from")]
        snippet, hashes = owner[ends[0]], np.full(len(ends[0]), 4, np.uint64)
        for end in ends:
            for neighbour in (end - 1, end, end + 1):
                hashes = _mix(hashes, nameless[neighbour.clip(bounds[snippet], bounds[snippet + 1] - 1)])
        yield snippet, hashes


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
