from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clonegraph.detection import overlap

token_lists = st.lists(st.integers(2, 6), min_size=1, max_size=30)


def signature(tokens):
    return overlap.signature(np.array(tokens, np.uint64), np.ones(len(tokens), bool))


def plain_overlap(a, b):
    runs = [Counter(tuple(t[i : i + n]) for n in overlap.RUN_LENGTHS for i in range(len(t) - n + 1)) for t in (a, b)]
    small, large = sorted(each.total() for each in runs)
    return (runs[0] & runs[1]).total() / max(small, large / overlap.MOST_PADDING)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(token_lists, st.lists(token_lists, min_size=1, max_size=4))
def test_hashed_and_indexed_overlaps_equal_plain_counting(query, others):
    expected = [plain_overlap(query, other) for other in others]
    signatures = [signature(other) for other in others]
    assert [overlap.overlap(signature(query), each) for each in signatures] == pytest.approx(expected)
    assert overlap.SignatureMatrix(signatures).overlaps([signature(query)])[0] == pytest.approx(expected)


def test_padding_does_not_hide_a_copy_but_a_scrap_is_no_copy_of_a_long_file():
    code = list(range(2, 100))
    assert overlap.overlap(signature(code), signature(code + list(range(200, 300)))) == 1
    assert overlap.overlap(signature(code[:5]), signature(code)) < 0.2
