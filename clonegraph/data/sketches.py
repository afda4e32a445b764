"""Recognising a problem by its solutions. A sketch lists the n-grams that they share, as hashes."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from clonegraph.data.arrow import numbers
from clonegraph.source.ngrams import Tokens, hash_words, ngrams

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Stored runs depend on the layout of a sketch: three uint32, then n-grams as 24 bits of hash and 8 of their count.
PROBLEM, LANGUAGE, SOLUTIONS, HEADER = 0, 1, 2, 3
NGRAMS, NGRAM_SIZES, HASH_BITS = 256, (1, 2, 3), 24
FEWEST_SOLUTIONS, MOST_SOLUTIONS = 4, 32
SAME_PROBLEM = 0.65
# Easy tasks come in families whose solutions are all alike, so a match must also stand out from the fourth nearest.
RIVAL, MARGIN = 4, 0.2
BLOCK = 256


def distinct_ngrams(parsed: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The snippet and the hash of each n-gram, once for each snippet that has it."""
    tokens = Tokens(parsed)
    found = [
        tokens.snippet[starts].astype(np.int64) << HASH_BITS | (hashes >> 64 - HASH_BITS).astype(np.int64)
        for starts, hashes in ngrams(tokens.hashes(str.lower), tokens.snippet, NGRAM_SIZES)
    ]
    both = np.sort(np.concatenate(found))
    return np.divmod(both[np.diff(both, prepend=-1) > 0], 1 << HASH_BITS)


def sketch_problems(problems: np.ndarray, snippets: pa.Table, parsed: pa.Table) -> np.ndarray:
    """A row for each problem in each language in which it has enough solutions. `problems` has a hash per snippet."""
    languages = snippets["language"].combine_chunks().dictionary_encode()
    language = hash_words(languages.dictionary.to_pylist())[numbers(languages.indices)].astype(np.uint32)
    labels = problems.astype(np.uint64) << 32 | language
    keys = numbers(parsed["renamed_key"])
    order = np.lexsort((keys, labels))  # by hash, so the sample does not depend on the order of rows
    order = np.delete(order, 1 + np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(labels[order]) == 0)))
    labels, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    enough = sizes >= FEWEST_SOLUTIONS
    labels, starts, sizes = labels[enough], starts[enough], sizes[enough].clip(max=MOST_SOLUTIONS)
    sketches = np.zeros((len(labels), HEADER + NGRAMS), np.uint32)
    sketches[:, PROBLEM], sketches[:, LANGUAGE], sketches[:, SOLUTIONS] = labels >> 32, labels & 0xFFFFFFFF, sizes
    if not len(labels):
        return sketches

    shared = []
    for first in range(0, len(labels), BLOCK):
        rows = np.repeat(np.arange(len(labels))[first : first + BLOCK], sizes[first : first + BLOCK])
        snippet, hashes = distinct_ngrams(
            parsed.select(["tokens", "variables"]).take(order[starts[rows] + _ranks(rows)])
        )
        entries, counts = np.unique(rows[snippet] << HASH_BITS | hashes, return_counts=True)
        shared.append(np.stack([*np.divmod(entries, 1 << HASH_BITS), counts])[:, counts > 1])
    rows, hashes, counts = np.concatenate(shared, axis=1)
    column = np.unique(hashes, return_inverse=True)[1]
    rarity = np.log1p(len(labels) / np.bincount(column, counts / sizes[rows]))[column]
    best = np.lexsort((-(counts - 1) * rarity, rows))
    ranks = _ranks(rows)
    kept = ranks < NGRAMS
    sketches[rows[kept], HEADER + ranks[kept]] = (hashes << 8 | counts)[best[kept]]
    return sketches


def same_problems(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[n, 2]: the PROBLEM of a sketch in `first` and of one in `second`, where they are the same. It is symmetric.

    Two problems' likeness is the cosine of their sketches, averaged over the languages that both have.
    """
    languages = np.intersect1d(first[:, LANGUAGE], second[:, LANGUAGE])
    first, second = (sketches[np.isin(sketches[:, LANGUAGE], languages)] for sketches in (first, second))
    if not len(languages):
        return np.empty((0, 2), np.uint32)
    (left_names, left), (right_names, right) = (np.unique(s[:, PROBLEM], return_inverse=True) for s in (first, second))
    a, a_weights = _vectors(first, second, left)
    b, b_weights = _vectors(second, first, right)
    nearest_left, found, b = np.zeros((RIVAL, len(right_names))), [], b.T.tocsr()
    for start in range(0, len(left_names), BLOCK):
        block = slice(start, start + BLOCK)
        likeness = (a[block] @ b).toarray() / (a_weights[block] @ b_weights.T).clip(min=1)
        rival = np.partition(np.pad(likeness, ((0, 0), (RIVAL, 0))), -RIVAL, axis=1)[:, -RIVAL, None]
        rows, columns = np.nonzero(likeness >= np.maximum(SAME_PROBLEM, rival + MARGIN))
        found.append((rows + start, columns, likeness[rows, columns]))
        nearest_left = np.partition(np.concatenate([nearest_left, likeness]), -RIVAL, axis=0)[-RIVAL:]
    rows, columns, likeness = map(np.concatenate, zip(*found, strict=True))
    return np.column_stack([left_names[rows], right_names[columns]])[likeness >= nearest_left[0, columns] + MARGIN]


def _vectors(own: np.ndarray, other: np.ndarray, problem: np.ndarray) -> tuple["csr_array", np.ndarray]:
    """Each problem's TF-IDF vectors, a language beside the next, and their lengths: more solutions count for more."""
    from scipy.sparse import csr_array

    both = np.concatenate([own, other])
    language = np.unique(both[:, LANGUAGE], return_inverse=True)[1]
    rows, slots = np.nonzero(both[:, HEADER:])
    hashes, counts = np.divmod(both[rows, HEADER + slots].astype(np.int64), 256)
    shares = (counts - 1) / (both[rows, SOLUTIONS] - 1)
    terms, columns = np.unique(language[rows] << HASH_BITS | hashes, return_inverse=True)
    values = shares * np.log((np.bincount(language)[language[rows]] + 1) / (np.bincount(columns, shares)[columns] + 1))
    lengths = np.sqrt(both[:, SOLUTIONS])
    values *= (lengths / np.sqrt(np.bincount(rows, values**2, len(both))).clip(min=1e-6))[rows]
    weights = np.zeros((problem.max() + 1, language.max() + 1))
    weights[problem, language[: len(own)]] = lengths[: len(own)]
    mine = rows < len(own)
    return csr_array((values[mine], (problem[rows[mine]], columns[mine])), (len(weights), len(terms))), weights


def _ranks(ordered: np.ndarray) -> np.ndarray:
    """Each value's position among its equals."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
