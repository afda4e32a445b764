import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clonegraph.errors import InputError
from clonegraph.features.cutting import cut

IS_SEPARATOR = {"ascii": " \t\n\r\v\f".__contains__, "unicode": str.isspace, "nul": "\0".__eq__}

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
pieces = st.lists(st.text("ab日 \t\n\0\xa0\u3000", max_size=8), max_size=8)
boundaries = st.sampled_from(list(IS_SEPARATOR))
seeds = st.integers(0, 1000)


def chunks_of(pieces, boundary, probability, seed=0):
    return list(cut(pieces, boundary, probability, random.Random(seed)))


@seeded
@given(pieces, boundaries | st.just("none"), st.floats(0, 1), seeds)
def test_chunks_join_back_to_the_text_however_it_arrives(pieces, boundary, probability, seed):
    chunks = chunks_of(pieces, boundary, probability, seed)
    assert "".join(chunks) == "".join(pieces)
    assert all(chunks)
    assert chunks == chunks_of(["".join(pieces)], boundary, probability, seed)


@seeded
@given(pieces, boundaries, st.floats(0.01, 1), seeds)
def test_runs_stay_whole_and_never_start_or_end_a_merged_chunk(pieces, boundary, probability, seed):
    is_separator = IS_SEPARATOR[boundary]
    chunks = chunks_of(pieces, boundary, probability, seed)
    for chunk in chunks:
        assert all(map(is_separator, chunk)) or not (is_separator(chunk[0]) or is_separator(chunk[-1]))
    for before, after in itertools.pairwise(chunks):
        assert is_separator(before[-1]) != is_separator(after[0])


@seeded
@given(pieces, boundaries)
def test_probability_one_keeps_every_boundary(pieces, boundary):
    runs = ["".join(run) for _, run in itertools.groupby("".join(pieces), IS_SEPARATOR[boundary])]
    assert chunks_of(pieces, boundary, 1) == runs


@pytest.mark.parametrize(("boundary", "probability"), [("none", 1), ("ascii", 0), ("unicode", 0), ("nul", 0)])
def test_no_boundary_or_probability_zero_cuts_nothing(boundary, probability):
    assert chunks_of([" a b", "\0c "], boundary, probability) == [" a b\0c "]


def test_the_probability_is_the_share_of_boundaries_kept():
    assert chunks_of(["a "] * 10_000, "ascii", 0.3).count(" ") == pytest.approx(3000, abs=200)


def test_the_seed_decides_the_cuts():
    text = ["a "] * 100
    assert chunks_of(text, "ascii", 0.5, 1) == chunks_of(text, "ascii", 0.5, 1) != chunks_of(text, "ascii", 0.5, 2)


def test_chunks_come_before_the_text_has_ended():
    source = iter(["a b "] * 100)
    assert list(itertools.islice(cut(source, "ascii", 1, random.Random(0)), 4)) == ["a", " ", "b", " "]
    assert len(list(source)) == 98


@pytest.mark.parametrize(
    ("boundary", "probability", "name"),
    [("tab", 1, "split_boundary"), ("ascii", 1.5, "split_probability"), ("nul", float("nan"), "split_probability")],
)
def test_a_bad_setting_is_named(boundary, probability, name):
    with pytest.raises(InputError, match=name):
        chunks_of(["a"], boundary, probability)
