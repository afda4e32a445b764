"""The verdict on a pair, which is the same whichever way the pair was found."""

from dataclasses import dataclass

import numpy as np

from clonegraph.detection.files import Snippet
from clonegraph.detection.index import Index
from clonegraph.detection.overlap import overlap
from clonegraph.detection.snippets import Profile
from clonegraph.runs import Run

EXACT = "exact copy"
RENAMED = "renamed copy"
SAME = "does the same thing"
DIFFERENT = "different"
NO_RESULT = "no result"
PAIRS_AT_ONCE = 2048


@dataclass(frozen=True, slots=True)
class Match:
    """Two snippets and how they relate."""

    a: Snippet
    b: Snippet
    verdict: str
    """EXACT, RENAMED, SAME, DIFFERENT, or NO_RESULT followed by the cause."""
    score: float | None
    """The calibrated probability that they do the same thing; None if either is not a program."""
    overlap: float | None
    """How much of their wording they share, from 0 to 1, whatever their variables are called."""
    tokens: int
    """The size of the smaller one, starter code and a function's parameters aside."""

    @property
    def copy(self) -> bool:
        return self.verdict in (EXACT, RENAMED)

    @property
    def clone(self) -> bool:
        return self.copy or self.verdict == SAME


def similarities(run: Run, left: Index, right: Index, pairs: np.ndarray) -> np.ndarray:
    """The model's similarity for [n, 2] rows. Each pair goes in one fixed order, so a swap cannot move even a bit."""
    result = np.empty(len(pairs))
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        rows = pairs[start : start + PAIRS_AT_ONCE]
        swap = np.array([left.profiles[i].key > right.profiles[j].key for i, j in rows.tolist()])[:, None]
        a, b = left.vectors[rows[:, 0]], right.vectors[rows[:, 1]]
        result[start : start + len(rows)] = run.embedder.similarity.of_rows(np.where(swap, b, a), np.where(swap, a, b))
    return result


def judge(left: Index, right: Index, pairs: np.ndarray, scores: np.ndarray, threshold: float) -> list[Match]:
    return [
        _judge(left.snippets[i], right.snippets[j], left.profiles[i], right.profiles[j], float(score), threshold)
        for i, j, score in zip(pairs[:, 0], pairs[:, 1], scores, strict=True)
    ]


def _judge(a: Snippet, b: Snippet, first: Profile, second: Profile, score: float, threshold: float) -> Match:
    tokens = min(first.tokens, second.tokens)
    comparable = tokens > 0 and a.language == b.language
    exact = comparable and first.copy_key == second.copy_key
    if first.problem or second.problem:
        if exact:
            return Match(a, b, EXACT, None, 1.0, tokens)
        causes = [f"{side}: {each.problem}" for side, each in (("A", first), ("B", second)) if each.problem]
        return Match(a, b, f"{NO_RESULT} ({'; '.join(causes)})", None, None, tokens)
    if comparable and (exact or first.renamed_key == second.renamed_key):
        verdict = EXACT if exact else RENAMED
    else:
        verdict = SAME if score >= threshold else DIFFERENT
    return Match(a, b, verdict, score, overlap(first.signature, second.signature), tokens)
