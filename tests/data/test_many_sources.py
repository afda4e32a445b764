import numpy as np
import pytest

from clonegraph.data.corpus import Corpus
from clonegraph.data.leakage import merge_seen_keys, overlap, seen_keys
from clonegraph.errors import InputError


def column(corpus, split, name="id"):
    return corpus.snippets[name].take(corpus.splits[split].snippets).to_pylist()


@pytest.fixture
def namesakes(samples):
    """Other programs under the problem names of `split_snippets`, with no splits of their own."""
    return [row | {"group": f"p{int(row['group'][1:]) - 100}"} for row in samples.snippets(range(100, 114))]


def test_each_source_keeps_its_splits_pairs_and_problems(load, samples, namesakes):
    sources = samples.split_snippets(), namesakes, samples.snippets(range(200, 220), 2, split="train")
    corpus = load(sources)
    assert np.bincount(corpus.sources).tolist() == [48, 56, 40]
    assert [name[-15:] for name in corpus.source_names] == [f"source{n}.parquet" for n in range(3)]
    assert len(np.unique(corpus.groups)) == sum(split["problems"] for split in corpus.report["splits"].values()) == 46
    for number, rows in enumerate(sources):
        alone, within = load(rows), corpus.source(number)
        assert alone.fingerprint == within.fingerprint
        assert not alone.sources.any()
        for name, split in alone.splits.items():
            assert np.array_equal(split.snippets, within.splits[name].snippets)
            assert np.array_equal(split.pairs, within.splits[name].pairs)
        assert not len(overlap(seen_keys(corpus), alone, "test"))
        assert np.array_equal(overlap(seen_keys(corpus), alone, "train"), alone.splits["train"].snippets)
    left, right, label = corpus.splits["test"].pairs.T
    assert np.array_equal(corpus.sources[left], corpus.sources[right])
    assert np.array_equal(corpus.groups[left] == corpus.groups[right], label)


def test_what_one_source_holds_out_leaves_the_training_of_another(load, samples):
    first = samples.split_snippets()
    second = [row | {"code": samples.code(100 + n // 4, n % 4), "group": f"q{n // 4}"} for n, row in enumerate(first)]
    second[0]["code"] = samples.code(9, 0)
    second[-1]["code"] = samples.code(6, 0)
    for solution in range(3):
        second[-8 + solution]["code"] = samples.code(1, solution)
    corpus = load((first, second))
    one, two = corpus.source(0), corpus.source(1)
    assert len(column(one, "test")) == len(column(two, "test")) == 12
    assert "p1" not in column(one, "train", "group")
    assert "6_0" not in column(one, "validation")
    assert "0_0" not in column(two, "train")
    assert one.report["leakage"]["left_out"][0]["problem_examples"] == ["p1"]
    assert not len(overlap(seen_keys(corpus), corpus, "test"))


def test_a_source_without_problems_makes_all_training_use_pairs(load, samples):
    pairs = [{key: row[key] for key in ("code1", "code2", "similar")} for row in samples.pairs(range(50, 70))]
    corpus = load((samples.snippets(), pairs))
    assert set(corpus.groups) == {-1}
    assert set(corpus.sources[corpus.splits["train"].pairs[:, 0]]) == {0, 1}


def test_the_same_data_twice_is_refused(load, samples):
    with pytest.raises(InputError, match="are the same data"):
        load((samples.snippets(), samples.snippets()))


def test_a_saved_corpus_keeps_its_sources(load, samples, namesakes, tmp_path):
    corpus = load((samples.split_snippets(), namesakes))
    corpus.save(tmp_path / "copy")
    copy = Corpus.load(tmp_path / "copy")
    assert copy.source_names == corpus.source_names
    assert np.array_equal(copy.sources, corpus.sources)
    assert np.array_equal(copy.groups, corpus.groups)


def test_a_run_does_not_validate_on_what_its_parent_learned(load, samples):
    rows = samples.snippets(range(120))
    parent = load(rows)
    plain, child = load(rows, data_seed=1), load(rows, data_seed=1, inherited=seen_keys(parent))
    learned = set(column(parent, "train", "group"))
    assert set(column(plain, "validation", "group")) & learned
    assert set(column(child, "validation", "group")) == set(column(plain, "validation", "group")) - learned
    assert np.isin(child.splits["validation"].pairs[:, :2], child.splits["validation"].snippets).all()
    seen = merge_seen_keys(seen_keys(child), seen_keys(parent))
    unseen = np.setdiff1d(child.splits["test"].snippets, overlap(seen, child, "test"))
    assert np.array_equal(unseen, np.intersect1d(child.splits["test"].snippets, parent.splits["test"].snippets))


def test_a_parents_problems_that_merely_share_names_are_not_held_against_the_child(load, samples, namesakes):
    parent = seen_keys(load(samples.split_snippets()))
    child = load(namesakes, inherited=parent)
    assert child.report["leakage"]["left_out"] == []
    assert not len(overlap(merge_seen_keys(seen_keys(child), parent), child, "test"))
