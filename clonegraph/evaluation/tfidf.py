"""TF-IDF vectors for the baselines, made with array operations, which is faster than scikit-learn's vectorizer."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from clonegraph.source.ngrams import Tokens, ngrams

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+|[-+*/%<>=!&|^~]+")
TOKENS_AT_ONCE = 1 << 18
SNIPPET_BITS = 24  # a term's hash makes room for its snippet's number, so that one sort counts both

Terms = Callable[[Tokens], tuple[np.ndarray, np.ndarray]]  # each occurrence of a term: its hash, and its snippet


def token_ngrams(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    starts, hashes = zip(*ngrams(tokens.hashes(), tokens.snippet, (1, 2, 3)), strict=True)
    return np.concatenate(hashes), tokens.snippet[np.concatenate(starts)]


def words(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Names split at case and `_` and lower-cased, numbers, and operators."""
    snippets, hashes = tokens.expanded(lambda spelling: [word.lower() for word in WORD.findall(spelling)])
    return hashes, snippets


def tfidf_vectors(terms: Terms, fitted: pa.Table, wanted: pa.Table, fewest: int) -> sparse.csr_array:
    """A unit-length row for each snippet of `wanted`, of the terms in `fewest` or more snippets of `fitted`."""
    hashes, rows, counts = _count(terms, wanted)
    first, sizes = _runs(hashes)
    vocabulary, columns = hashes[first], np.repeat(np.arange(len(first)), sizes)

    # A term that is not in `wanted` changes no vector, so `fitted` streams past, however large it is.
    holders = np.zeros(len(vocabulary), np.int64)
    size = max(1, TOKENS_AT_ONCE * len(fitted) // max(pc.sum(pc.list_value_length(fitted["tokens"])).as_py(), 1))
    for start in range(0, len(fitted), size):
        found = _count(terms, fitted.slice(start, size))[0]
        first, sizes = _runs(found)
        places = np.searchsorted(vocabulary, found[first])
        is_known = np.searchsorted(vocabulary, found[first], side="right") > places
        holders[places[is_known]] += sizes[is_known]

    kept = (holders >= fewest)[columns]
    rows, columns = rows[kept], columns[kept]
    weights = (1 + np.log(counts[kept])) * (1 + np.log((1 + len(fitted)) / (1 + holders)))[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    cells = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((weights.astype(np.float32), cells), shape=(len(wanted), len(vocabulary)))


def _count(terms: Terms, parsed: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each term of each snippet, in the order of their hashes: the hash, the snippet, and how often it occurs there."""
    hashes, snippets = terms(Tokens(parsed))
    cells = hashes >> SNIPPET_BITS << SNIPPET_BITS | snippets.astype(np.uint64)
    cells.sort()
    first, counts = _runs(cells)
    cells = cells[first]
    return cells >> SNIPPET_BITS, (cells & (1 << SNIPPET_BITS) - 1).view(np.int64), counts


def _runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))
    return starts, np.diff(starts, append=len(ordered))
