"""A snippet as a set of hashed terms, which are short runs of its source tokens."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from clonegraph.source.ngrams import Tokens, ngrams

TERM_BITS = 22
TERMS = 1 << TERM_BITS
BLOCK = 1 << 9  # snippets whose terms are held at once; a snippet's number and a term then fit an int32
_FILLER = frozenset("(),:.=;{}")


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
    tokens = Tokens(parsed)
    masked = tokens.hashes(lambda word: word.replace("'", '"'), mask_names=True)
    folded = tokens.hashes(lambda word: word.replace("'", '"').lower())
    telling = ~tokens.is_own_name & np.array([word not in _FILLER for word in tokens.spellings], bool)[tokens.spelling]
    for salt, hashes, snippet, sizes in (
        (1, masked, tokens.snippet, (1, 2, 3)),
        (2, folded, tokens.snippet, (1, 2)),
        (3, masked[telling], tokens.snippet[telling], (2,)),
    ):
        yield from ((snippet[starts], found) for starts, found in ngrams(hashes, snippet, sizes, salt))
