"""How near two snippets are to the same text, and where they differ."""

from collections import Counter
from difflib import SequenceMatcher

import numpy as np
from rapidfuzz.distance import Levenshtein

from clonegraph.detection.snippets import OWN_NAME, Text, masked, verbatim

LINE_WIDTH = 160


def text_similarity(a: np.ndarray, b: np.ndarray, least: float) -> float:
    """The share of words that need no edit, own names aside; 0 if it is under `least`."""
    return Levenshtein.normalized_similarity(masked(a).tolist(), masked(b).tolist(), score_cutoff=least)


def changed_words(a: Text, b: Text) -> tuple[np.ndarray, np.ndarray]:
    """For each word of each, whether it was added, dropped or replaced. A name changed throughout is no change."""
    first, second = a.profile.words, b.profile.words
    edits = Levenshtein.editops(masked(first).tolist(), masked(second).tolist(), score_hint=16)
    blocks = [(block.a, block.b, block.size) for block in edits.as_matching_blocks()]
    in_a, in_b = (np.concatenate([np.arange(block[2]) + block[side] for block in blocks]) for side in (0, 1))

    names = list(zip(verbatim(first[in_a]).tolist(), verbatim(second[in_b]).tolist(), strict=True))
    is_name = (first[in_a] & OWN_NAME > 0).tolist()
    renamed: dict[int, int] = {}
    taken = set()
    for (old, new), _ in Counter(pair for pair, own in zip(names, is_name, strict=True) if own).most_common():
        if old not in renamed and new not in taken:
            renamed[old] = new
            taken.add(new)
    kept = np.array([not own or renamed.get(old) == new for (old, new), own in zip(names, is_name, strict=True)], bool)
    return ~np.isin(np.arange(len(first)), in_a[kept]), ~np.isin(np.arange(len(second)), in_b[kept])


def differences(a: Text, b: Text, by_indent: bool) -> list[str]:
    """The lines that differ, such as "A 7: if x < 3:" and "B 9: if x <= 3:"."""
    lines = [text.snippet.code.split("\n") for text in (a, b)]
    changes = changed_words(a, b)
    numbers = [set(text.lines()[changed, 0].tolist()) for text, changed in zip((a, b), changes, strict=True)]
    if by_indent and not any(numbers):  # the same words, in other blocks
        for tag, *ends in SequenceMatcher(None, lines[0], lines[1]).get_opcodes():
            for side in (0, 1) if tag != "equal" else ():
                numbers[side].update(range(*ends[2 * side : 2 * side + 2]))
    return [
        f"{'AB'[side]} {(a, b)[side].snippet.first_line + number}: {lines[side][number].rstrip()[:LINE_WIDTH]}"
        for number, side in sorted((number, side) for side in (0, 1) for number in numbers[side])
    ]
