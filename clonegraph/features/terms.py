"""A snippet as a set of hashed terms: short runs of its tokens, their counts, and the pieces of its names."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from clonegraph.features import ragged
from clonegraph.source.ngrams import Tokens, mix, ngrams
from clonegraph.source.parsed_columns import UNUSED

# Stored runs depend on the hashes and on the tables below. Version 1 has the n-grams alone, of used and unused code;
# version 2 lacks the stems.
TERMS_VERSION = 3
TERM_BITS = 22
TERMS = 1 << TERM_BITS
BLOCK = 1 << 9  # snippets whose terms are held at once; a snippet's number and a term then fit an int32
COUNTS = (2, 3, 4, 6, 9, 16)  # a token that occurs this often is a term of its own
MOST_PIECES = 8  # words of one token
STEM = 5  # letters kept, so that plurals and other endings match
# What languages spell differently, and what only some of them spell at all.
_SYNONYMS = {"&&": "and", "||": "or", "!": "not", "===": "==", "!==": "!=", "//": "/", "++": "+=", "--": "-="}
_SYNONYMS |= {"length": "len", "size": "len", "none": "null", "nil": "null", "nullptr": "null", "elif": "else"}
_SYNONYMS |= {"push": "append", "add": "append"}
_NEAR_SYNONYMS = {":=": "=", "<=": "<", ">=": ">", "forea": "for", "each": "for", "unles": "if", "elsif": "else"}
_CEREMONY = {"int", "long", "doubl", "float", "bool", "boole", "unsig", "usize", "ll", "i", "32", "64", "void", "var"}
_CEREMONY |= {"let", "const", "auto", "mut", "publi", "priva", "stati", "final", "new", "self", "this", "def", "func"}
_CEREMONY |= {"funct", "fn", "do", "then", "end", "of", "in", "as", "std", "math", "::", "->", "=>", "$", "]"}
_FILLER = frozenset("(),:.=;{}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")

Found = tuple[np.ndarray, np.ndarray]  # for each occurrence of a term: its snippet, and its hash


def find_terms(parsed: pa.Table, version: int = TERMS_VERSION) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Block by block: each snippet's distinct terms in order, end to end, and how many each snippet has."""
    for start in range(0, len(parsed), BLOCK):
        block = parsed.slice(start, BLOCK)
        tokens = Tokens(block) if version == 1 else used_tokens(block)
        masked = tokens.hashes(lambda word: word.replace("'", '"'), mask_names=True)
        found = [*_ngrams(tokens, masked)]
        if version > 1:
            found += [_counts(tokens, masked), tokens.expanded(_pieces)]
        if version > 2:
            owners, words = tokens.expanded(_shared_stems)
            found += [(owners[starts], hashes) for starts, hashes in ngrams(words, owners, (1, 2), salt=10)]
        keys = [snippet << TERM_BITS | (hashes >> (64 - TERM_BITS)).astype(np.int32) for snippet, hashes in found]
        ordered = np.sort(np.concatenate(keys))
        distinct = ordered[np.diff(ordered, prepend=np.int32(-1)) != 0]
        yield distinct & (TERMS - 1), np.bincount(distinct >> TERM_BITS, minlength=len(block))


def used_tokens(parsed: pa.Table) -> Tokens:
    tokens = Tokens(parsed)
    tokens.delete(unused_tokens(parsed))
    return tokens


def unused_tokens(parsed: pa.Table) -> np.ndarray:
    """Their places among all the table's tokens, end to end."""
    first, end = ragged.renumber(parsed[UNUSED], ragged.offsets(ragged.lengths(parsed["tokens"]))[:-1]).reshape(-1, 2).T
    return ragged.ranges(first, end - first)


def split_words(token: str) -> list[str]:
    """`maxLen2` gives max, len and 2."""
    return [piece.lower() for piece in _PIECE.findall(token)]


def stems(token: str) -> list[str]:
    return [_SYNONYMS.get(word, word)[:STEM] for word in split_words(token) or [token] if word not in "(),:.;{}"]


def _shared_stems(token: str) -> list[str]:
    """What a port to another language would keep."""
    return [_NEAR_SYNONYMS.get(word, word) for word in stems(token) if word not in _CEREMONY]


def _ngrams(tokens: Tokens, masked: np.ndarray) -> Iterator[Found]:
    folded = tokens.hashes(lambda word: word.replace("'", '"').lower())
    telling = ~tokens.is_own_name & np.array([word not in _FILLER for word in tokens.spellings], bool)[tokens.spelling]
    for salt, hashes, snippet, sizes in (
        (1, masked, tokens.snippet, (1, 2, 3)),
        (2, folded, tokens.snippet, (1, 2)),
        (3, masked[telling], tokens.snippet[telling], (2,)),
    ):
        yield from ((snippet[starts], found) for starts, found in ngrams(hashes, snippet, sizes, salt))


def _counts(tokens: Tokens, masked: np.ndarray) -> Found:
    keys, counts = np.unique(tokens.snippet.astype(np.uint64) << 32 | masked >> 32, return_counts=True)
    key, level = np.nonzero(counts[:, None] >= COUNTS)
    return (keys[key] >> 32).astype(np.int32), mix(mix(keys[key] & 0xFFFFFFFF, np.uint64(4)), level.astype(np.uint64))


def _pieces(token: str) -> list[str]:
    """What a token has in common with others that training may have seen in its place."""
    words = [f"word {word}" for word in split_words(token)[:MOST_PIECES]]
    if token[-1] in "\"'":
        return [*words, f"string {min(len(token), 12)}", *(f"character {each}" for each in set(token[1:41].lower()))]
    if token[0].isdigit():
        return [*words, f"number {len(token)}", f"number {len(token)} {token[0]}"]
    return [*words, f"start {token[:3].lower()}", f"start {token[0]}"] if words else []
