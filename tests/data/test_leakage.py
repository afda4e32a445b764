from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clonegraph.data import leakage
from clonegraph.data.columns import problem_key
from clonegraph.data.corpus import Corpus, Split
from clonegraph.errors import InputError
from clonegraph.runs import Run


def ids(corpus, snippets):
    return set(corpus.snippets["id"].take(snippets).to_pylist())


def test_a_problem_in_two_splits_fails_the_run(load, samples):
    rows = samples.split_snippets()
    rows[-1]["group"] = "p0"
    with pytest.raises(InputError, match=r"both train and test, such as 'p0'"):
        load(rows)


@pytest.mark.parametrize("names", [("7", "7.0"), ("007", "7"), ("problem286", "Problem286"), ("two sum", "Two_Sum")])
def test_spellings_of_one_name_are_one_problem(load, samples, names):
    rows = samples.split_snippets()
    rows[0]["group"], rows[-1]["group"] = names
    with pytest.raises(InputError, match="both train and test"):
        load(rows)
    corpus = load(rows, num_folds=3)
    assert corpus.groups[0] == corpus.groups[-1]
    assert "several spellings" in corpus.report["notes"][0]


def test_different_names_stay_different_problems():
    names = ["1_23", "12_3", "123", "1.1", "1.10", "10", "100", "1", "-1", "0", "a+b", "a-b", "C++", "C#"]
    assert len(set(map(problem_key, names))) == len(names)


def test_a_problem_in_two_splits_of_poolc_fails_the_run(load, samples, tmp_path):
    with pytest.raises(InputError, match="leak: 1 problem"):
        load(samples.poolc(tmp_path / "poolc", val=samples.pairs(range(7, 14))))


@pytest.mark.parametrize(
    ("kind", "disguise"),
    [
        ("identical", lambda code: code),
        ("comments_or_layout", lambda code: "# mine\n" + code.replace(" = ", "=").replace("\n", "\r\n")),
        ("renamed", lambda code: code.replace("count", "n").replace("total", "answer")),
    ],
)
def test_a_copy_of_training_code_leaves_the_test_split_and_is_reported(load, samples, kind, disguise):
    rows = samples.split_snippets()
    rows[-1]["code"] = disguise(rows[0]["code"])
    corpus = load(rows)
    assert "0_0" in ids(corpus, corpus.splits["train"].snippets)
    assert "11_3" not in ids(corpus, corpus.splits["test"].snippets) | ids(corpus, corpus.splits["test"].pairs[:, 0])
    removed = corpus.report["leakage"]["removed"]["test"]
    assert (removed["snippets"], removed[kind]) == (1, 1)
    assert removed["examples"] == [{"id": "11_3", "copy_of": "0_0"}]


def test_a_snippet_under_two_problems_of_poolc_leaves_the_held_out_side(load, samples, tmp_path):
    val = samples.pairs(range(8, 14))
    val[1]["code1"] = samples.code(0, 0)
    corpus = load(samples.poolc(tmp_path / "poolc", val=val))
    holders = [
        name
        for name, split in corpus.splits.items()
        if samples.code(0, 0) in corpus.snippets["code"].take(split.snippets).to_pylist()
    ]
    assert holders == ["train"]
    assert sum(removed["rows"] for removed in corpus.report["leakage"]["removed"].values()) == 1


def test_the_gate_catches_a_shared_snippet_that_slipped_through(load, samples, monkeypatch):
    rows = samples.split_snippets()
    rows[-1]["code"] = rows[0]["code"]
    remove = leakage.remove_copies
    monkeypatch.setattr(leakage, "remove_copies", lambda splits, *a, **k: (splits, remove(splits, *a, **k)[1]))
    with pytest.raises(InputError, match=r"1 snippet.* of test, such as '11_3', are also in train"):
        load(rows)


def test_the_gate_catches_a_shared_problem_a_stray_pair_and_a_forbidden_column(load, samples):
    corpus = load(samples.split_snippets())
    test = corpus.splits["test"]
    with pytest.raises(InputError, match="problem"):
        leakage.gate(replace(corpus, groups=np.zeros_like(corpus.groups)))
    with pytest.raises(InputError, match="outside that split"):
        leakage.gate(replace(corpus, splits=corpus.splits | {"test": Split(test.snippets[1:], test.pairs)}))
    with pytest.raises(InputError, match="forbidden column 'pair_id'"):
        leakage.gate(replace(corpus, snippets=corpus.snippets.append_column("pair_id", pa.array(corpus.groups))))


@pytest.mark.parametrize("column", ["pair_id", "question_pair_id", "code1_group", "code2_group", "similar"])
def test_a_forbidden_column_cannot_be_chosen_as_code(load, samples, column):
    with pytest.raises(InputError, match="forbidden as model input"):
        load(samples.pairs(), code_column=f"code1,{column}")


def test_model_input_does_not_depend_on_the_forbidden_columns(load, samples):
    rows = samples.pairs()
    changed = [
        row | {"pair_id": 7, "question_pair_id": 7.0} | {key: row[key] + 50 for key in ("code1_group", "code2_group")}
        for row in rows
    ]
    first, second = load(rows), load(changed)
    assert first.parsed.equals(second.parsed)
    assert first.pool_key == second.pool_key
    assert "pair_id" not in first.report["data"]["columns"]


def test_a_near_duplicate_is_reported_and_kept(load, samples):
    rng = np.random.default_rng(0)
    rows = samples.split_snippets()
    for row in rows:
        row["code"] = "".join(f"x = x * {a} + {b}\n" for a, b in rng.integers(1000, size=(40, 2)))
    rows[-1]["code"] = rows[0]["code"].replace("x", "y") + "print(y)\n"
    corpus = load(rows)
    near = corpus.report["leakage"]["near_duplicates"]
    assert [(pair["id"], pair["near"]) for pair in near["test"]["examples"]] == [("11_3", "0_0")]
    assert near["validation"]["snippets"] == 0
    assert "11_3" in ids(corpus, corpus.splits["test"].snippets)


def overlapping(load, trained_on, rows, **settings):
    corpus = load(rows, for_training=False, **settings)
    return ids(corpus, leakage.overlap(leakage.seen_keys(trained_on), corpus, "test"))


def test_a_run_does_not_overlap_its_own_test_split(load, samples):
    rows = samples.split_snippets()
    assert overlapping(load, load(rows), rows) == set()


def test_unrelated_data_with_the_same_problem_names_does_not_overlap(load, samples):
    other = [row | {"code": row["code"].replace("* ", "* 10")} for row in samples.snippets()]
    assert overlapping(load, load(samples.split_snippets()), other) == set()


def test_overlap_finds_renamed_copies_of_train_and_validation_code(load, samples):
    other = samples.snippets(range(50, 56))
    other[0]["code"] = samples.code(0, 0).replace("total", "t")
    other[4]["code"] = samples.code(6, 0)
    other[8]["code"] = samples.code(11, 0)  # of the run's test split, which it never saw
    assert overlapping(load, load(samples.split_snippets()), other) == {"50_0", "51_0"}


def test_overlap_finds_new_solutions_to_a_trained_problem(load, samples):
    run = load(samples.split_snippets())
    same_names = [row for row in samples.snippets([0, 50], 6) if row["id"] not in ("0_1", "0_2", "0_3")]
    assert overlapping(load, run, same_names) == {"0_0", "0_4", "0_5"}
    new_names = [row | {"group": "x" + row["group"]} for row in samples.snippets([0, 50], 6)]
    assert overlapping(load, run, new_names) == {f"0_{solution}" for solution in range(6)}


def new_solutions(samples, problem, name, **extra):
    return [{"id": f"new{s}", "code": samples.code(problem, s), "group": name, **extra} for s in range(20, 25)]


def test_a_training_problem_that_returns_in_test_under_another_name_leaves_train(load, samples, capsys):
    corpus = load(samples.split_snippets() + new_solutions(samples, 2, "again", split="test"))
    assert len(corpus.splits["test"].snippets) == 17
    assert not ids(corpus, corpus.splits["train"].snippets) & {"2_0", "2_1", "2_2", "2_3"}
    assert [entry["problem_examples"] for entry in corpus.report["leakage"]["left_out"]] == [["p2"]]
    assert "the same by content as the held-out again" in capsys.readouterr().err
    assert not len(leakage.overlap(leakage.seen_keys(corpus), corpus, "test"))


def test_a_training_problem_that_returns_in_another_file_is_known_by_content(load, samples):
    other = samples.snippets(range(50, 56)) + new_solutions(samples, 2, "again")
    assert overlapping(load, load(samples.split_snippets()), other) == {f"new{s}" for s in range(20, 25)}
    other = [row | {"split": "train" if n < 16 else "test"} for n, row in enumerate(other)]
    joined = load((samples.split_snippets(), other))
    assert joined.source_reports[0]["leakage"]["left_out"][0]["problem_examples"] == ["p2"]


def test_a_family_of_problems_that_all_look_alike_is_no_returning_problem(load, samples):
    shared = "".join(f"total = total * {n} + {n + 1}\n" for n in range(100, 130))
    rows = samples.snippets(range(60))
    for row in rows[::10] + rows[1::10] + rows[2::10] + rows[3::10]:
        row["code"] += shared
    assert load(rows).report["leakage"]["left_out"] == []


def test_real_problems_are_recognised_from_new_solutions_and_others_are_not(load, real_data):
    table = pq.read_table(
        real_data / "python.parquet", columns=["id", "group", "code"], filters=[("split", "=", "validation")]
    )
    problems = {}
    for row in table.to_pylist():
        problems.setdefault(row["group"], []).append(row)
    problems = list(problems.values())
    run = load([row for rows in problems[:20] for row in rows[:24]])
    other = [row | {"group": f"new{n}"} for n, rows in enumerate(problems) for row in rows[24:44]]
    found = overlapping(load, run, other)
    known = ids(run, np.union1d(run.splits["train"].snippets, run.splits["validation"].snippets))
    assert [rows[24]["id"] in found for rows in problems] == [any(r["id"] in known for r in rows) for rows in problems]


def test_a_stored_run_of_format_1_still_has_its_splits(load, real_data):
    run = Run.open(real_data.parent / "stored" / "v1" / "contrastive")
    corpus = load("demo", data_seed=run.config.data_seed)
    assert corpus.fingerprint == run.data_fingerprint
    assert not len(leakage.overlap(run.seen_keys(), corpus, "test"))
    merged = leakage.merge_seen_keys(leakage.seen_keys(load("demo")), run.seen_keys())
    assert np.array_equal(leakage.overlap(merged, corpus, "train"), corpus.splits["train"].snippets)
    assert not Corpus.load(real_data.parent / "stored" / "v1" / "rows").sources.any()


def test_overlap_finds_a_trained_problem_in_another_language_of_the_same_data(load, samples):
    python = samples.snippets(language="python")
    rows = python + [row | {"language": "ruby", "code": f"puts {n}\n"} for n, row in enumerate(python)]
    run = load(rows, language="python")
    assert overlapping(load, run, rows, language="ruby") == ids(
        run, np.union1d(run.splits["train"].snippets, run.splits["validation"].snippets)
    )
