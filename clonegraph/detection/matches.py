"""The verdict on a pair, which is the same whichever way the pair was found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from clonegraph.detection import edits
from clonegraph.detection.files import Snippet
from clonegraph.detection.snippets import BOILERPLATE, FLAGS, OWN_NAME, PUNCTUATION, STARTER, Text, verbatim
from clonegraph.source.ngrams import hash_words

EXACT = "exact copy"
RENAMED = "renamed copy"
EDITED = "edited copy"
LIKELY = "likely copy"
PASTED = "pasted block"
SAME = "does the same thing"
SOME_OVERLAP = "some overlap"
DIFFERENT = "different"
NO_RESULT = "no result"

EDITED_FROM, EDITED_TOKENS = 0.8, 30  # this much of the same text, at this size, is a copy whatever a model says
SIMILAR_TEXT = 0.7  # from here a model's "same" cannot be trusted: a bug changes as little
TINY_TOKENS = 12
DROWNED_FROM = 0.75  # with this share of boilerplate on both sides, that is what a model compares
ASSIGN = int(hash_words("=")[0] >> 32) & ~int(FLAGS)


@dataclass(frozen=True, slots=True)
class Match:
    """Two snippets and how they relate."""

    a: Snippet
    b: Snippet
    verdict: str
    """One of the constants above; NO_RESULT is followed by the cause."""
    score: float | None
    """The calibrated probability that they do the same thing; None without a model, or if either is no program."""
    overlap: float | None
    """How much of their wording they share, from 0 to 1, whatever their variables are called."""
    tokens: int
    """The size of the smaller one, boilerplate, starter code and a function's parameters aside."""
    similarity: float | None = None
    """What the score is made from. It does not level off near 1."""
    texts: tuple[Sequence[Text], Sequence[Text]] = field(default=((), ()), compare=False, repr=False)
    """Each side's code: several files for a submission."""

    @property
    def identical(self) -> bool:
        return self.verdict in (EXACT, RENAMED)

    @property
    def copy(self) -> bool:
        return self.verdict in (EXACT, RENAMED, EDITED, LIKELY, PASTED)

    @property
    def clone(self) -> bool:
        return self.copy or self.verdict == SAME

    @property
    def has_edits(self) -> bool:
        return self.verdict in (EDITED, PASTED) and all(len(side) == 1 for side in self.texts)

    @property
    def differences(self) -> list[str]:
        """For an edited copy or a pasted block, the lines that differ."""
        if not self.has_edits:
            return []
        return edits.differences(self.texts[0][0], self.texts[1][0], by_indent=self.verdict == EDITED)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What was measured of a pair."""

    overlap: float
    plain_overlap: float
    passes: bool
    """Whether the score, or in a search for copies the overlap, reaches its threshold."""
    by_model: bool = True
    score: float | None = None
    similarity: float | None = None


def judge(a: Text, b: Text, evidence: Evidence) -> Match:
    first, second = a.profile, b.profile
    tokens = min(first.tokens, second.tokens)
    if first.problem or second.problem:
        if first.copy_key == second.copy_key and first.tokens and not (first.words & STARTER).any():
            return Match(a.snippet, b.snippet, EXACT, None, 1.0, tokens, texts=([a], [b]))
        causes = [f"{side}: {each.problem}" for side, each in (("A", first), ("B", second)) if each.problem]
        return Match(a.snippet, b.snippet, f"{NO_RESULT} ({'; '.join(causes)})", None, None, tokens, texts=([a], [b]))
    return judge_sides(a.snippet, b.snippet, ([a], [b]), evidence)


def judge_sides(a: Snippet, b: Snippet, texts: tuple[Sequence[Text], Sequence[Text]], evidence: Evidence) -> Match:
    first, second = ([text.profile for text in side] for side in texts)
    tokens = min(sum(profile.tokens for profile in side) for side in (first, second))
    overlap = evidence.overlap
    if {each.copy_key for each in first} == {each.copy_key for each in second}:
        verdict, overlap = EXACT, 1.0
    elif {each.renamed_key for each in first} == {each.renamed_key for each in second}:
        verdict, overlap = RENAMED, 1.0
    else:
        ours, theirs = (np.concatenate([each.own_words for each in side]) for side in (first, second))
        is_drowned = all(np.mean(each.words & BOILERPLATE > 0) >= DROWNED_FROM for each in first + second)
        verdict = _verdict(ours, theirs, evidence, is_drowned)
    return Match(a, b, verdict, evidence.score, overlap, tokens, evidence.similarity, texts)


def _verdict(first: np.ndarray, second: np.ndarray, evidence: Evidence, is_drowned: bool) -> str:
    size = min(len(first), len(second))
    if not evidence.by_model and not evidence.passes:
        return SOME_OVERLAP  # what they share, many others have too
    if evidence.by_model and (size < TINY_TOKENS or is_drowned) and _vocabulary(first) != _vocabulary(second):
        return DIFFERENT  # a model takes all one-liners for one another
    if evidence.passes or size >= EDITED_TOKENS:
        least = SIMILAR_TEXT if evidence.passes and evidence.by_model else EDITED_FROM
        # Runs survive when functions change places, and the edit distance when many small things change.
        if evidence.plain_overlap >= EDITED_FROM or edits.text_similarity(first, second, least):
            return EDITED
    return (SAME if evidence.by_model else LIKELY) if evidence.passes else DIFFERENT


def _vocabulary(words: np.ndarray) -> set[int]:
    """The library names, literals and operators. Naming a value first changes none of them."""
    return set(verbatim(words[words & (OWN_NAME | PUNCTUATION) == 0]).tolist()) - {ASSIGN}
