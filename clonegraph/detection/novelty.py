"""Whether a change brought a duplicate: only if the code that is shared now occurs more often than before.

Counting runs of tokens, rather than reading a diff, means that moved, renamed and reformatted code is not new.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from clonegraph.detection.matches import Match
from clonegraph.detection.snippets import SPELLINGS, Stream, Text, runs
from clonegraph.source.ngrams import hash_words, mix

RUN = 8
ENOUGH = 80  # this many new shared tokens are a paste, however much else the two share


class Novelty:
    def __init__(self, before: Sequence[Text], now: Sequence[Text], changed: Collection[str]) -> None:
        """`before` holds the earlier text of the files that were changed or deleted."""
        self.changed = changed
        old, new = _runs(before), _runs([text for text in now if text.snippet.path in changed])
        self.grown = [_grown(*sides) for sides in zip(old, new, strict=True)]

    def brought(self, match: Match) -> bool:
        return any(self._new_sides(match))

    def oriented(self, match: Match) -> Match:
        """With the new code as its A side, which is where a review comment belongs. If both may be, the later one."""
        return replace(match, a=match.b, b=match.a, texts=match.texts[::-1]) if self._new_sides(match)[1] else match

    def _new_sides(self, match: Match) -> tuple[bool, bool]:
        [a], [b] = match.texts
        return self._is_new(a, b, match.copy), self._is_new(b, a, match.copy)

    def _is_new(self, text: Text, other: Text, only_shared: bool) -> bool:
        if text.snippet.path not in self.changed:
            return False
        own, others = _runs([text]), _runs([other])
        is_new = np.logical_and.reduce([_among(each, grown) for each, grown in zip(own, self.grown, strict=True)])
        if only_shared:
            is_new = is_new[np.isin(own[0], others[0]) | np.isin(own[2], others[2])]
        return bool(is_new.any() and is_new.sum() >= min(len(is_new) / 2, ENOUGH))


def _runs(texts: Sequence[Text]) -> list[np.ndarray]:
    """For each spelling: the runs, and the same runs told apart by their file."""
    stream, paths = Stream.of([text.profile for text in texts]), hash_words(text.snippet.path for text in texts)
    found = []
    for spell in SPELLINGS:
        starts, hashes = runs(spell(stream.words), RUN, stream.snippet)
        found += [hashes, mix(hashes, paths[stream.snippet[starts]])]
    return found


def _grown(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    values, counts = np.unique(new, return_counts=True)
    old = np.sort(old)
    return values[counts > np.searchsorted(old, values, "right") - np.searchsorted(old, values)]


def _among(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.searchsorted(known, values, "right") > np.searchsorted(known, values)
