"""TF-IDF vectors of token 1- to 3-grams, made with array operations: no Python runs per token."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

LONGEST_GRAM = 3
FEWEST_SNIPPETS = 2  # a gram seen in one fitted snippet alone says nothing about pairs
TOKENS_AT_ONCE = 1 << 20


def tfidf_vectors(fitted: pa.ChunkedArray, wanted: pa.ChunkedArray) -> sparse.csr_array:
    """A unit-length row for each token list in `wanted`; the vocabulary and its weights come from `fitted` alone."""
    # A gram that is not in `wanted` changes no vector, so `fitted` streams past, however large it is.
    vocabularies: list[pa.Array] = []
    counts = _gram_counts(wanted, vocabularies)
    holders = np.zeros(counts.shape[1], np.int64)
    size = max(1, TOKENS_AT_ONCE * len(fitted) // max(pc.sum(pc.list_value_length(fitted)).as_py(), 1))
    for start in range(0, len(fitted), size):
        holders += np.bincount(_gram_counts(fitted[start : start + size], vocabularies).indices, minlength=len(holders))

    known = np.flatnonzero(holders >= FEWEST_SNIPPETS)
    vectors = counts[:, known]
    rarity = 1 + np.log((1 + len(fitted)) / (1 + holders[known]))
    vectors.data = (1 + np.log(vectors.data)) * rarity[vectors.indices]
    vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(axis=1)), np.diff(vectors.indptr))
    return vectors.astype(np.float32)


def _gram_counts(token_lists: pa.ChunkedArray, vocabularies: list[pa.Array]) -> sparse.csr_array:
    """[snippets, grams]. An empty `vocabularies` is filled, one for each length; other calls count those grams only."""

    def numbered(values: pa.Array, length: int) -> np.ndarray:
        if len(vocabularies) < length:
            vocabularies.append(values.unique().drop_null())
        return pc.index_in(values, vocabularies[length - 1]).fill_null(-1).to_numpy().astype(np.int64)

    lengths = pc.list_value_length(token_lists).to_numpy()
    rows = np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)
    grams = tokens = numbered(pc.list_flatten(token_lists), 1)
    cells, columns = [], 0
    for extra in range(LONGEST_GRAM):
        if extra:  # a longer gram is a shorter one and the next token of the same snippet
            broken = (grams[:-1] < 0) | (tokens[extra:] < 0) | (rows[:-extra] != rows[extra:])
            grams = numbered(pa.array(grams[:-1] << 32 | tokens[extra:], mask=broken), extra + 1)
        cells.append((rows[extra:] << 32 | (columns + grams))[grams >= 0])  # one number, so that one sort counts them
        columns += len(vocabularies[extra])
    distinct, counts = np.unique(np.concatenate(cells), return_counts=True)
    starts = np.searchsorted(distinct, np.arange(len(lengths) + 1, dtype=np.int64) << 32)
    return sparse.csr_array((counts, distinct & 0xFFFFFFFF, starts), shape=(len(lengths), columns))
