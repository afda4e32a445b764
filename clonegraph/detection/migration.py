"""Open an index of format version 1. It holds the code, so the profiles are made again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clonegraph.detection.files import Skipped, Snippet
from clonegraph.detection.snippets import STARTER_RUN, Profile, Scope, masked, read_texts, runs, words_of
from clonegraph.source.ngrams import Tokens
from clonegraph.source.parsing import analyse_all

MIXER = np.uint64(0x9E3779B97F4A7C15)


def from_version_1(snippets: Sequence[Snippet], sizes: Sequence[int], scope: Scope) -> tuple[Scope, list[Profile]]:
    if scope.starter:
        scope = replace(scope, starter=_starter(snippets, scope.starter), starter_is_partial=True)
    texts = read_texts(snippets, replace(scope, by="file"), Skipped())
    # Every row stays searchable, and a function keeps the size of its body.
    return scope, [replace(text.profile, tokens=size, problem=None) for text, size in zip(texts, sizes, strict=True)]


def _starter(snippets: Sequence[Snippet], old_hashes: Sequence[int]) -> tuple[int, ...]:
    """Only hashes of the starter's runs were kept. Find those runs in the stored code, and hash them as today.

    A run that no stored snippet has is dropped, and could not have matched one.
    """
    tokens = Tokens(analyse_all([each.code for each in snippets], [each.language for each in snippets]))
    ids = np.where(tokens.is_own_name, np.uint64(1), tokens.hashes())
    starts, hashes = runs(masked(words_of(tokens)), STARTER_RUN, tokens.snippet)
    old = np.full(len(starts), STARTER_RUN, np.uint64)
    for offset in range(STARTER_RUN):
        old = (old * MIXER + ids[starts + offset]) * MIXER
        old ^= old >> 32
    return tuple(np.unique(hashes[np.isin(old, np.array(old_hashes, np.uint64))]).tolist())
