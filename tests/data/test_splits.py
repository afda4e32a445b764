import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clonegraph.data.pool import Part
from clonegraph.data.sampling import sample_pairs
from clonegraph.errors import InputError


def problems(corpus, split):
    return set(corpus.snippets["group"].take(corpus.splits[split].snippets).to_pylist())


def rows_accounted_for(report):
    kept = sum(split["available_pairs"] for split in report["splits"].values())
    copies = sum(removed["rows"] for removed in report["leakage"]["removed"].values())
    return kept + copies + sum(report["data"]["rows_dropped"].values())


def test_poolc_is_pooled_and_val_is_carved_by_whole_problems(load, samples, tmp_path):
    corpus = load(samples.poolc(tmp_path / "poolc"), objective="pair")
    assert len(corpus.snippets) == 14 * 6
    assert problems(corpus, "train") == {str(problem) for problem in range(8)}
    assert len(problems(corpus, "validation")) == len(problems(corpus, "test")) == 3
    code = corpus.snippets["code"].to_pylist()
    assert [(code[left], code[right], label) for left, right, label in corpus.splits["train"].pairs] == [
        (row["code1"], row["code2"], row["similar"]) for row in samples.pairs(range(8))
    ]
    assert corpus.report["data"]["rows_dropped"]["straddling_splits"] > 0
    assert rows_accounted_for(corpus.report) == corpus.report["data"]["rows"] == 1200
    assert json.loads(json.dumps(corpus.report)) == corpus.report


def test_a_split_column_is_honoured(load, samples):
    corpus = load(samples.split_snippets())
    assert problems(corpus, "validation") == {"p6", "p7", "p8"}
    assert problems(corpus, "test") == {"p9", "p10", "p11"}


def test_data_with_only_train_and_test_keeps_its_test_split(load, samples):
    corpus = load(samples.snippets(range(8), split="train") + samples.snippets(range(8, 12), split="Test "))
    assert problems(corpus, "test") == {"p8", "p9", "p10", "p11"}
    assert len(problems(corpus, "validation")) == 2


def test_rows_of_an_unused_split_are_counted(load, samples):
    corpus = load(samples.split_snippets() + samples.snippets([20], split="extra"))
    assert corpus.report["data"]["rows_dropped"] == {"unused_split": 4}


def test_splits_follow_the_seed_and_not_the_order_of_rows(load, samples):
    rows = samples.snippets(range(40), 6)
    corpus = load(rows)
    assert [len(problems(corpus, name)) for name in corpus.splits] == [28, 6, 6]
    assert np.array_equal(load(rows).splits["test"].pairs, corpus.splits["test"].pairs)
    assert problems(load(rows[::-1]), "test") == problems(corpus, "test") != problems(load(rows, data_seed=1), "test")


def test_each_problem_is_tested_in_exactly_one_fold(load, samples):
    folds = [load(samples.split_snippets(), num_folds=4, fold=fold) for fold in range(4)]
    assert sorted(p for corpus in folds for p in problems(corpus, "test")) == sorted(f"p{p}" for p in range(12))
    assert problems(folds[3], "validation") == problems(folds[0], "test")


def test_a_problem_stays_in_one_split_across_languages(load, samples):
    python = samples.snippets(language="Python")
    rows = python + [row | {"language": "ruby", "code": f"puts {n}\n"} for n, row in enumerate(python)]
    both, ruby = load(rows), load(rows, language="ruby")
    assert len(both.splits["test"].snippets) == 2 * len(ruby.splits["test"].snippets)
    assert problems(both, "test") == problems(ruby, "test")
    assert ruby.report["data"]["rows_dropped"] == {"other_language": 48}


@pytest.mark.parametrize("shape", ["clusters", "separate", "tangled"])
def test_pairs_without_groups_are_split_with_no_snippet_on_two_sides(load, samples, shape):
    if shape == "clusters":
        rows = [{key: row[key] for key in ("code1", "code2", "similar")} for row in samples.pairs(range(20), 300)]
    else:
        sides = np.arange(200).reshape(-1, 2) if shape == "separate" else list(itertools.combinations(range(30), 2))
        rows = [
            {"code1": samples.code(0, a), "code2": samples.code(0, b), "similar": n % 2}
            for n, (a, b) in enumerate(sides)
        ]
    corpus = load(rows)
    used = [set(split.pairs[:, :2].ravel()) for split in corpus.splits.values()]
    assert not any(a & b for a, b in itertools.combinations(used, 2))
    assert all(set(split.pairs[:, 2]) == {0, 1} for split in corpus.splits.values())
    assert rows_accounted_for(corpus.report) == len(rows)
    assert bool(corpus.report["data"]["rows_dropped"]) == (shape != "separate")


def test_problems_are_inferred_for_a_pair_table_whose_clones_link_few_snippets(load):
    rng, problem_of = np.random.default_rng(0), {}

    def solution(problem):
        lines = [f"x = x * {1000 * problem + step}" for step in rng.choice(12, 6, replace=False)]
        code = "\n".join(lines + [f"print({noise})" for noise in rng.integers(100, size=4)])
        problem_of[code] = problem
        return code

    drawn = [rng.choice(20, 2, replace=False) for _ in range(600)]
    rows = [
        {"code1": solution(a), "code2": solution(a if n % 2 else b), "label": n % 2} for n, (a, b) in enumerate(drawn)
    ]
    for seed in range(3):
        corpus = load(rows, data_seed=seed)
        code = corpus.snippets["code"].to_pylist()
        dealt = [{problem_of[code[snippet]] for snippet in split.snippets} for split in corpus.splits.values()]
        assert sum(map(len, dealt)) == 20
        assert corpus.splits["test"].pairs[:, 2].mean() == 0.5
        assert "were inferred" in corpus.report["notes"][0]


def test_problems_are_inferred_when_wrong_labels_link_them_all(load):
    rng = np.random.default_rng(0)
    solutions = [
        ["\n".join(f"x = x * {1000 * problem + step}" for step in rng.choice(12, 6, replace=False)) for _ in range(10)]
        for problem in range(20)
    ]
    rows = []
    for n in range(1500):
        (a, b), (left, right) = rng.choice(20, 2, replace=False), rng.choice(10, 2, replace=False)
        other = solutions[a if n % 2 else b][right]
        rows.append({"code1": solutions[a][left], "code2": other, "label": int(n % 2 or n % 40 == 0)})
    corpus = load(rows)
    code = corpus.snippets["code"].to_pylist()
    dealt = [{int(code[each].split()[4]) // 1000 for each in split.snippets} for split in corpus.splits.values()]
    assert sum(map(len, dealt)) == 20


def test_one_text_under_many_ids_is_dealt_as_one_snippet(load, samples):
    rows = [
        {"id1": f"a{n}", "id2": f"b{n}"} | {key: row[key] for key in ("code1", "code2", "similar")}
        for n, row in enumerate(samples.pairs(range(20)))
    ]
    assert [removed["snippets"] for removed in load(rows).report["leakage"]["removed"].values()] == [0, 0, 0]


def test_data_without_splits_is_all_test_when_evaluating(load, samples):
    corpus = load(samples.snippets(range(2)), for_training=False)
    assert list(corpus.splits) == ["test"]
    assert len(corpus.splits["test"].snippets) == 8


def test_data_with_one_class_can_be_evaluated(load, samples):
    assert load(samples.snippets([0]), for_training=False).splits["test"].pairs[:, 2].tolist() == [1] * 6
    with pytest.raises(InputError, match="has no pairs"):
        load(samples.snippets([0], 1), for_training=False)


def test_evaluating_keeps_the_splits_that_training_made_of_poolc(load, samples, tmp_path):
    folder = samples.poolc(tmp_path / "poolc")
    assert load(folder, for_training=False, max_test_samples=10).fingerprint == load(folder).fingerprint


def test_listed_pairs_are_subsampled_in_balance(load, samples, tmp_path):
    pairs = load(samples.poolc(tmp_path / "poolc"), max_test_samples=40).splits["test"].pairs
    assert np.bincount(pairs[:, 2]).tolist() == [20, 20]


def test_train_pairs_are_drawn_only_for_the_pair_objective(load, samples):
    assert load(samples.split_snippets()).splits["train"].pairs.shape == (0, 3)
    assert len(load(samples.split_snippets(), objective="pair").splits["train"].pairs) == 2 * 6 * 6


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=25), st.none() | st.integers(0, 100), st.booleans())
def test_drawn_pairs_are_distinct_and_rightly_labelled(groups, limit, balance):
    groups, snippets = np.array(groups), np.arange(len(groups), dtype=np.int32)[::2]
    pairs = sample_pairs(Part(snippets), groups, limit, balance, np.random.default_rng(0)).tolist()
    every = {(a, b, int(groups[a] == groups[b])) for a, b in itertools.combinations(snippets.tolist(), 2)}
    drawn = {(min(a, b), max(a, b), label) for a, b, label in pairs}
    assert len(drawn) == len(pairs)
    assert drawn <= every
    most = len(every) if limit is None else min(limit, len(every))
    clones = sum(label for *_, label in every)
    if balance and 0 < clones < len(every):
        assert len(pairs) == 2 * sum(label for *_, label in pairs) == 2 * min(most // 2, clones, len(every) - clones)
    else:
        assert len(pairs) == most


@pytest.mark.parametrize(
    ("mode", "balance", "weights"),
    [("auto", False, (0.575, 23 / 6)), ("off", False, None), ("auto", True, None), ("on", True, (1, 1))],
)
def test_the_class_weight_decision_is_recorded(load, samples, mode, balance, weights):
    corpus = load(samples.split_snippets(), objective="pair", class_weighting=mode, balance_subsamples=balance)
    assert corpus.class_weights == (weights and pytest.approx(weights))
    assert corpus.report["class_weighting"]["majority_share"] == pytest.approx(0.5 if balance else 240 / 276)


def test_data_that_cannot_be_split_is_refused_with_the_cause(load, samples):
    with pytest.raises(InputError, match="too few problems to split"):
        load(samples.snippets(range(5)))
    with pytest.raises(InputError, match="train split has no clones"):
        load(samples.snippets(range(20), 1))
    with pytest.raises(InputError, match="test split has no non-clones"):
        load(samples.split_snippets()[:-8])
    with pytest.raises(InputError, match="no split 'holdout'"):
        load(samples.split_snippets(), heldout_split="holdout")
    with pytest.raises(InputError, match="num_folds"):
        load(samples.snippets(), num_folds=2)


def test_the_demo_data_splits_with_both_classes_everywhere(load):
    corpus = load("demo")
    assert min(split["problems"] for split in corpus.report["splits"].values()) >= 5
    assert np.bincount(corpus.splits["test"].pairs[:, 2]).min() >= 50
