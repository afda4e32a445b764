import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clonegraph.detection.overlap import Overlaps, Recipe
from clonegraph.detection.snippets import Profile

token_lists = st.lists(st.integers(2, 4), min_size=1, max_size=40)


def overlaps_of(texts):
    profiles = [Profile(len(each), 0, 0, np.array(each, np.uint32) << 4, np.empty((len(each), 2))) for each in texts]
    return Overlaps([[profile] for profile in profiles], np.ones(len(texts), bool))


def plain_cosine(texts, lengths, a, b):
    sets = [{tuple(text[i : i + n]) for n in lengths for i in range(len(text) - n + 1)} for text in texts]
    holders = Counter(run for each in sets for run in each)

    def weight(runs):
        return sum(math.log((len(texts) + 2) / max(holders[run], 2)) ** Recipe.rarity_power for run in runs)

    return weight(sets[a] & sets[b]) / (math.sqrt(weight(sets[a]) * weight(sets[b])) or 1)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(token_lists, min_size=2, max_size=6), st.sampled_from([0, 0.3, 0.5, 0.7]))
def test_hashed_and_pruned_overlaps_equal_plain_counting(texts, cutoff):
    overlaps, rows = overlaps_of(texts), np.arange(len(texts))
    pairs = list(itertools.permutations(rows.tolist(), 2))
    expected = [
        max(plain_cosine(texts, Recipe.run_lengths, *pair), overlaps.word_share * plain_cosine(texts, [1], *pair))
        for pair in pairs
    ]
    values = overlaps.of_pairs(np.array(pairs))
    assert values == pytest.approx(expected, abs=1e-4)
    assert overlaps.matrix(rows, rows)[*np.array(pairs).T] == pytest.approx(expected, abs=1e-4)
    found = {tuple(pair) for some, _ in overlaps.above(rows, rows, cutoff) for pair in some.tolist()}
    near = {pair for pair, value in zip(pairs, values, strict=True) if abs(value - cutoff) < 1e-4}
    assert found - near == {pair for pair, value in zip(pairs, values, strict=True) if value >= cutoff} - near


def test_what_all_share_fades_though_nobody_named_it_as_starter_code():
    given_to_all = list(range(2, 300))
    texts = [given_to_all + list(range(1000 * n, 1000 * n + 60)) for n in range(1, 21)]
    overlaps = overlaps_of([*texts, texts[0][:-5]])
    copied, honest = overlaps.of_pairs(np.array([[0, 20], [0, 1]]))
    assert copied > 0.9
    assert honest < 0.05
