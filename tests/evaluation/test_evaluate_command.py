"""evaluate.py end to end, with a stand-in for the encoder."""

import json
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics as sk
from stand_in_runs import BagOfTokens, figures, labelled_pairs, run_command, save, scores, solutions, three_splits

import evaluate
from clonegraph import runs
from clonegraph.evaluation import systems
from clonegraph.evaluation.evaluation_set import choose_sets
from clonegraph.features.export_folder import EXPORT_FILE
from clonegraph.metrics import average_precisions_at_r
from clonegraph.source.limits import MAX_BYTES

CONTRACT = {"accuracy", "precision", "recall", "f1", "roc_auc", "average_precision", "map_at_r", "threshold"}


def test_figures_follow_from_the_scores_file_at_the_runs_threshold(run, capsys):
    found, pairs = figures(run), scores(run.folder)
    assert found.keys() >= CONTRACT
    assert found["threshold"] == 0.5 and (pairs["score"] == 0.5).any()
    assert (pairs["clone"] == (pairs["score"] >= 0.5)).all()
    assert found["pairs"] == len(pairs["label"]) == 2 * pairs["label"].sum()
    assert found["confusion_matrix"] == sk.confusion_matrix(pairs["label"], pairs["clone"]).tolist()
    assert found["f1"] == pytest.approx(sk.f1_score(pairs["label"], pairs["clone"]))
    assert found["baseline"]["roc_auc"] == pytest.approx(sk.roc_auc_score(pairs["label"], pairs["baseline_similarity"]))
    assert found["intervals"]["f1"][0] < found["f1"] < found["intervals"]["f1"][1]
    assert sum(row["pairs"] for row in found["by_length"]) == found["pairs"]
    assert f"{found['f1']:.4f}" in capsys.readouterr().out


def test_all_pairs_and_map_at_r_equal_those_of_the_whole_matrix(run):
    found, snippets = figures(run), run.corpus.splits["test"].snippets
    vectors, groups = BagOfTokens(run).embed_corpus(run.corpus, snippets), run.corpus.groups[snippets]
    left, right = np.triu_indices(len(snippets), 1)
    labels, similarity = groups[left] == groups[right], (vectors @ vectors.T)[left, right]
    assert found["all_pairs"]["confusion_matrix"] == sk.confusion_matrix(labels, similarity >= 0.5).tolist()
    assert found["all_pairs"]["average_precision"] == pytest.approx(sk.average_precision_score(labels, similarity))
    precisions = average_precisions_at_r(lambda a, b: a @ b.T, vectors, groups)
    assert found["map_at_r"] == pytest.approx(precisions.mean())
    worst = min(precisions[groups == group].mean() for group in set(groups))
    assert found["by_problem"][0]["map_at_r"] == pytest.approx(worst)


def test_renaming_is_measured_on_a_sample_that_is_encoded_again(make_run, tmp_path):
    rows = [row | {"code": row["code"].replace("total", row["group"])} for row in three_splits()]
    run = make_run(save(tmp_path / "data.jsonl", rows))
    renamed = figures(run)["rewrites"]["renamed"]
    assert run.encoded == [36, renamed["text_changed"]] and renamed["snippets"] == 16
    assert renamed["verdicts_changed"] > 0  # a bag of tokens leans on shared names


def test_code_that_has_several_ids_is_encoded_once(run, tmp_path):
    rows = solutions(range(20, 23))
    other = save(
        tmp_path / "other.jsonl",
        rows + [row | {"id": f"again-{row['id']}", "group": f"again-{row['group']}"} for row in rows],
    )
    assert figures(run, "--dataset_name", other, file="metrics-*.json")["data"]["snippets"] == 36
    assert run.encoded[0] == 18


def test_other_splits_are_kept_and_labelled_as_what_they_are(run):
    test = figures(run)
    for split in ("validation", "train"):
        assert f"{split} split" in figures(run, split=split)["notes"][0]
    entries = json.loads((run.folder / "metrics.json").read_text())
    assert entries["test"] == test
    assert entries["train"]["data"]["overlapping_snippets"] == entries["train"]["data"]["snippets"] == 36


def test_another_sample_size_never_replaces_metrics_json(run):
    assert figures(run, "--max_test_samples", 20, file="metrics-*.json")["pairs"] == 20
    assert not (run.folder / "metrics.json").exists()


def test_snippets_that_the_run_has_seen_are_left_out_and_counted(run, tmp_path):
    renamed = [row | {"code": row["code"].replace("total", "t"), "group": "new"} for row in solutions([1])]
    other = save(tmp_path / "other.jsonl", renamed + solutions([7])[:1] + solutions(range(20, 24)))
    found = figures(run, "--dataset_name", other, file="metrics-other-*.json")
    assert (found["data"]["overlapping_snippets"], found["data"]["snippets"]) == (7, 24)
    assert "7 of 31" in found["notes"][0]
    assert found["pairs"] == 2 * found["clones"]
    assert all(name.startswith("python2") for side in ("id1", "id2") for name in scores(run.folder)[side])


def test_training_data_is_refused_as_a_test(run, tmp_path, capsys):
    assert run_command(run, "--dataset_name", save(tmp_path / "other.jsonl", solutions(range(1, 7)))) == 2
    assert "too little is left" in capsys.readouterr().err
    assert not list(run.folder.iterdir()) and not run.encoded


def test_the_runs_own_data_is_checked_once_it_has_changed(run, tmp_path):
    moved = [row | {"split": "test"} if row["group"] == "p1" else row for row in three_splits()]
    save(tmp_path / "data.jsonl", moved)
    assert figures(run, file="metrics-*.json")["data"]["overlapping_snippets"] == 6


def test_moved_data_is_split_as_it_was_for_training(make_run, tmp_path):
    run = make_run(save(tmp_path / "data.jsonl", solutions(range(1, 21))), num_folds=4, fold=2)
    before = figures(run)
    (tmp_path / "data.jsonl").unlink()
    elsewhere = save(tmp_path / "moved" / "data.jsonl", solutions(range(1, 21)))
    after = figures(run, "--dataset_name", elsewhere, file="metrics*.json")
    assert (after["f1"], after["data"]["snippets"]) == (before["f1"], 30)


def test_an_export_gives_the_figures_of_the_data_it_was_made_from(run, tmp_path):
    before = figures(run)
    run.corpus.save(tmp_path / "export")
    (tmp_path / "export" / EXPORT_FILE).write_text("{}")
    assert figures(run, "--dataset_name", tmp_path / "export", file="metrics*.json") == before


def test_snippets_with_no_tokens_are_counted_and_do_not_end_the_evaluation(run, tmp_path):
    rows = solutions(range(20, 22))
    rows[0]["code"], rows[1]["code"] = "# nothing", "x = 1 #" + "." * MAX_BYTES
    found = figures(run, "--dataset_name", save(tmp_path / "other.jsonl", rows), file="metrics-*.json")
    assert "2 snippets have no tokens" in found["notes"][0]


def test_a_comparison_is_paired(run, make_run, tmp_path):
    found = figures(run, "--compare", make_run(tmp_path / "data.jsonl", "strict", threshold=0.6).folder)
    lead = found["compared"]["lead"]
    assert lead["f1"] == pytest.approx(found["f1"] - found["compared"]["f1"]) and lead["f1"] != 0
    assert lead["intervals"]["roc_auc"] == lead["intervals"]["map_at_r"] == [0, 0]


def test_a_comparison_leaves_out_what_the_other_run_was_trained_on(run, make_run, tmp_path):
    rows = [row | {"split": "train"} if row["group"] == "p11" else row for row in three_splits()]
    rival = make_run(save(tmp_path / "more.jsonl", rows), "rival")
    assert figures(run, "--compare", rival.folder, file="metrics-*.json")["data"]["snippets"] == 30


def test_mixed_data_is_broken_down_by_language_pair(make_run, tmp_path):
    run = make_run(save(tmp_path / "data.jsonl", three_splits() + three_splits("java")))
    found = figures(run)
    java, across, python = found["by_language_pair"]
    assert across["languages"] == ["java", "python"]
    assert java["pairs"] + across["pairs"] + python["pairs"] == found["pairs"]
    alone = figures(run, "--language", "java", file="metrics-*.json")
    assert java["map_at_r"] == pytest.approx(alone["map_at_r"])
    assert 0 < across["map_at_r"] != across["map_at_r_reversed"]


def test_bigclonebench_gets_a_verdict_for_every_published_pair(make_run, tmp_path):
    rows, folder = three_splits("java"), tmp_path / "bcb"
    save(folder / "data.jsonl", [{"func": row["code"], "idx": row["id"]} for row in rows])
    for split, name in {"train": "train", "validation": "valid", "test": "test"}.items():
        pairs = labelled_pairs([row for row in rows if row["split"] == split])
        (folder / f"{name}.txt").write_text("".join(f"{a['id']}\t{b['id']}\t{label}\n" for a, b, label in pairs))
    run = make_run(folder, max_test_samples=50)
    found = figures(run)
    files = folder / "test.txt", run.folder / "evaluation/test/predictions.txt"
    truth, ours = (np.array([line.split("\t") for line in path.read_text().splitlines()]) for path in files)
    assert (truth[:, :2] == ours[:, :2]).all()
    assert found["f1"] == pytest.approx(sk.f1_score(truth[:, 2] == "1", ours[:, 2] == "1"))
    assert (found["map_at_r"], found["data"]["resampled"]) == (None, "snippets")


def codexglue_map_at_r(answers, predictions):
    """By the benchmark's definition: sum the precision at each correct prediction, divide by R, and average."""
    total = 0.0
    for query, correct in answers.items():
        ranked = predictions[query]
        assert len(ranked) == len(correct)
        precisions = [len(correct.intersection(ranked[:k])) / k for k, each in enumerate(ranked, 1) if each in correct]
        total += sum(precisions) / len(correct)
    return total / len(answers)


def test_codexglues_map_at_r_of_our_predictions_is_ours_with_repeats_and_ties(make_run, tmp_path):
    rows = three_splits()[:-2]
    rows += [row | {"id": f"again-{row['id']}"} for row in rows[-9:]]
    for split, name in {"train": "train", "validation": "valid", "test": "test"}.items():
        part = [{"code": r["code"], "label": r["group"], "index": r["id"]} for r in rows if r["split"] == split]
        save(tmp_path / "poj" / f"{name}.jsonl", part)
    run = make_run(tmp_path / "poj", language="python")
    found, test = figures(run), [row for row in rows if row["split"] == "test"]
    answers = {a["id"]: {b["id"] for b in test if b is not a and b["group"] == a["group"]} for a in test}
    lines = map(json.loads, (run.folder / "evaluation/test/predictions.jsonl").read_text().splitlines())
    expected = codexglue_map_at_r(answers, {line["index"]: line["answers"] for line in lines})
    assert found["map_at_r"] == pytest.approx(expected) and 0 < expected < 1


def test_a_pair_table_without_problems_is_scored_whole_beside_its_sample(make_run, tmp_path):
    pairs = [pair for split in (range(1, 5), range(5, 8), range(8, 11)) for pair in labelled_pairs(solutions(split))]
    names = ["train"] * 276 + ["validation"] * 153 + ["test"] * 153
    rows = [
        {"code1": a["code"], "code2": b["code"], "label": label, "split": split}
        for (a, b, label), split in zip(pairs, names, strict=True)
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "pairs.parquet")
    run = make_run(tmp_path / "pairs.parquet", max_test_samples=40)
    found = figures(run)
    assert (found["pairs"], found["all_pairs"]["pairs"], len(scores(run.folder)["label"])) == (40, 153, 153)


def test_code_and_names_stay_text_in_the_report_and_the_terminal(make_run, tmp_path, capsys):
    markup = "</pre><img src=x><script>"
    rows = [
        row | {"code": f"{row['code']}# {markup}", "group": f"{row['group']}\x1b[2J{markup}"} for row in three_splits()
    ]
    run = make_run(save(tmp_path / "data.jsonl", rows), threshold=0.99)
    figures(run)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((run.folder / "evaluation/test/report.html").read_text(encoding="utf-8"))
    assert {"svg", "pre"} <= set(tags) and not {"img", "script", "link"} & set(tags)
    assert any(text.endswith(f"# {markup}") for text in texts)
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize("fixture", ["tiny_run", "tiny_pair_run"])
def test_a_trained_run_of_either_objective_is_evaluated_at_its_own_threshold(fixture, request, tmp_path):
    folder = request.getfixturevalue(fixture)
    assert evaluate.main(["--run", str(folder), "--output_dir", str(tmp_path)]) == 0
    found, pairs = json.loads((tmp_path / "metrics.json").read_text())["test"], scores(tmp_path)
    assert found["threshold"] == runs.Run.open(folder).calibration.threshold
    assert found["f1"] == pytest.approx(sk.f1_score(pairs["label"], pairs["score"] >= found["threshold"]))
    assert "<h2>Training</h2>" in (tmp_path / "evaluation/test/report.html").read_text(encoding="utf-8")


def test_repeated_rows_give_the_figures_of_the_clean_file(run, tmp_path):
    rows = solutions(range(20, 26))
    repeated = rows + [row | {"id": f"again-{row['id']}"} for row in rows[:20]]
    clean = figures(run, "--dataset_name", save(tmp_path / "clean.jsonl", rows), file="metrics-clean*")
    found = figures(run, "--dataset_name", save(tmp_path / "twice.jsonl", repeated), file="metrics-twice*")
    assert all(found[key] == clean[key] for key in (*CONTRACT, "all_pairs", "baseline"))
    assert found["data"]["repeated_snippets"] == 20 and "20 rows repeat" in found["notes"][0]


@pytest.mark.parametrize("as_pairs", [False, True])
def test_copies_with_other_comments_do_not_lift_map_at_r(as_pairs, run, tmp_path):
    def evaluated(name, rows):
        if as_pairs:
            sides = [(("code1", "group1"), a, ("code2", "group2"), b) for a, b, _ in labelled_pairs(rows)]
            rows = [{x[0]: a["code"], x[1]: a["group"], y[0]: b["code"], y[1]: b["group"]} for x, a, y, b in sides]
        return figures(run, "--dataset_name", save(tmp_path / f"{name}.jsonl", rows), file=f"metrics-{name}*")

    rows = solutions(range(20, 25))
    copies = [row | {"id": f"again-{row['id']}", "code": row["code"] + "# again"} for row in rows]
    clean, found = evaluated("clean", rows), evaluated("twice", rows + copies)
    assert found["map_at_r"] == pytest.approx(clean["map_at_r"]) and clean["map_at_r"] < 1
    assert found["all_pairs"]["confusion_matrix"] == clean["all_pairs"]["confusion_matrix"]


@pytest.mark.parametrize("as_pairs", [False, True])
@pytest.mark.parametrize(("label", "measure"), [(1, "recall"), (0, "false_positive_rate")])
def test_data_with_one_class_gets_the_one_measure_that_it_supports(label, measure, as_pairs, run, tmp_path):
    rows = solutions([20], each=9) if label else solutions(range(20, 30), each=1)
    if as_pairs:
        rows = [{"code1": a["code"], "code2": b["code"], "label": label} for a, b, _ in labelled_pairs(rows)]
    found = figures(run, "--dataset_name", save(tmp_path / "other.jsonl", rows), file="metrics-*.json")
    assert found[measure] == pytest.approx(scores(run.folder)["clone"].mean())
    assert all(found[key] is None for key in CONTRACT - {measure, "threshold"})
    assert found["baseline"][measure] is None  # hindsight would give it a perfect figure


def pair_rows(rows, flipped=False):
    return [
        {"code1": a["code"], "code2": b["code"], "label": label ^ flipped, "kind": f"<{a['group']}>"}
        for a, b, label in labelled_pairs(rows)
    ]


def test_a_model_below_chance_draws_a_note(run, tmp_path, capsys):
    assert not any("chance" in note for note in figures(run)["notes"])
    flipped = save(tmp_path / "flipped.jsonl", pair_rows(solutions(range(20, 23)), flipped=True))
    assert run_command(run, "--dataset_name", flipped) == 0
    assert "run is below chance" in capsys.readouterr().out


def test_a_column_of_pairs_breaks_the_figures_down(run, tmp_path, capsys):
    rows = pair_rows(solutions(range(20, 23)))
    other = save(tmp_path / "other.jsonl", rows)
    found = figures(run, "--dataset_name", other, "--breakdown", "kind", file="metrics-*.json")["by_column"]["kind"]
    pairs, kinds = scores(run.folder), np.array([row["kind"] for row in rows])
    assert [row["value"] for row in found] == ["<p20>", "<p21>", "<p22>"]
    for row in found:
        chosen = kinds == row["value"]
        assert row["pairs"] == chosen.sum()
        assert row["recall"] == pytest.approx(sk.recall_score(pairs["label"][chosen], pairs["clone"][chosen]))
    assert "By kind" in capsys.readouterr().out
    run.encoded.clear()
    assert run_command(run, "--dataset_name", other, "--breakdown", "year") == 2
    assert "kind" in capsys.readouterr().err and not run.encoded


def test_a_column_of_snippets_breaks_the_figures_down_and_changes_none(make_run, tmp_path):
    rows = [row | {"level": "hard" if row["group"] == "p12" else "easy"} for row in three_splits()]
    run = make_run(save(tmp_path / "data.jsonl", rows))
    before, found = figures(run), figures(run, "--breakdown", "level", "--breakdown", "language")
    assert all(found[key] == before[key] for key in CONTRACT)
    (easy, hard), (python,) = found["by_column"].values()
    (problem,) = (row for row in found["by_problem"] if row["problem"] == "p12")
    assert (easy["value"], hard["value"], python["f1"]) == ("easy", "hard", found["f1"])
    assert all(hard[key] == pytest.approx(problem[key]) for key in ("map_at_r", "recall", "false_positive_rate"))


def test_each_part_is_measured_alone_and_without_a_threshold_has_no_verdicts(make_run, tmp_path, capsys):
    parts = {"encoder": slice(0, 100), "lexical": slice(100, 256)}
    data = save(tmp_path / "data.jsonl", three_splits())
    run = make_run(data, parts=parts, info={"part_thresholds": {"lexical": 0.61}})
    found, pairs = figures(run)["parts"], scores(run.folder)
    ids = run.corpus.snippets["id"].to_pylist()
    for name, columns in parts.items():
        vectors = run.embedder.embed(run.corpus.parsed)[:, columns]
        cosines = sk.pairwise.cosine_similarity(vectors)[*([ids.index(i) for i in pairs[s]] for s in ("id1", "id2"))]
        np.testing.assert_allclose(pairs[f"{name}_similarity"], cosines, atol=1e-6)
        assert found[name]["roc_auc"] == pytest.approx(sk.roc_auc_score(pairs["label"], pairs[f"{name}_similarity"]))
    assert found["lexical"]["f1"] == pytest.approx(sk.f1_score(pairs["label"], cosines >= 0.61))
    assert found["encoder"]["f1"] is found["encoder"]["all_pairs"]["confusion_matrix"] is None
    assert found["encoder"]["map_at_r"] > 0 and "encoder alone" in capsys.readouterr().out


def test_a_plain_model_takes_its_threshold_from_validation_and_leaves_its_folder_alone(make_run, tmp_path):
    plain, data = make_run(None, "runs/plain"), save(tmp_path / "data.jsonl", solutions(range(1, 31)))
    assert run_command(plain) == 2
    for split in ("validation", "test"):
        assert run_command(plain, "--dataset_name", data, "--split", split) == 0
    folder = tmp_path / "runs/plain-untrained"
    entries = json.loads((folder / "metrics.json").read_text())
    tuned = pq.read_table(folder / "evaluation/validation/scores.parquet").to_pydict()
    best = max(sk.f1_score(tuned["label"], np.array(tuned["similarity"]) >= cut) for cut in set(tuned["similarity"]))
    assert entries["validation"]["f1"] == pytest.approx(best)
    assert entries["test"]["threshold"] == entries["validation"]["threshold"]
    assert entries["test"]["data"]["fingerprint"] == make_run(data).data_fingerprint

    assert run_command(plain, "--dataset_name", data, "--data_seed", 1) == 0
    assert json.loads((folder / "metrics.json").read_text()) == entries and len(list(folder.glob("metrics*"))) == 2
    assert run_command(plain, "--dataset_name", data, "--output_dir", plain.folder / "results") == 2
    assert not list(plain.folder.iterdir())


def test_a_plain_model_meets_the_data_of_the_run_on_either_side(run, make_run, tmp_path):
    plain = make_run(None, "plain")
    compared = figures(run, "--compare", plain.folder)["compared"]
    assert run_command(plain, "--compare", run.folder) == 0
    alone = json.loads((tmp_path / "runs/plain-untrained/metrics.json").read_text())["test"]
    assert compared["name"] == "plain, untrained" and compared["f1"] == alone["f1"] > 0


def test_a_plain_model_gets_no_threshold_from_test_data(run, make_run, tmp_path):
    plain, other = make_run(None, "plain"), save(tmp_path / "other.jsonl", solutions(range(20, 23)))
    assert run_command(plain, "--dataset_name", other, "--compare", run.folder, "--output_dir", "out") == 0
    found = json.loads((tmp_path / "out/metrics.json").read_text())["test"]
    assert found["f1"] is found["threshold"] is None and found["map_at_r"] == found["compared"]["map_at_r"]
    assert set(scores(tmp_path / "out")["clone"]) == {None} and "no validation split" in found["notes"][-1]


def test_a_run_on_several_sources_is_reported_for_each(make_run, tmp_path):
    spans = {"a": range(1, 21), "b": range(21, 51), "c": range(51, 91)}
    first, *more = (str(save(tmp_path / name / "data.jsonl", solutions(span))) for name, span in spans.items())
    run = make_run(first, more_datasets=more)
    figures(run)
    entries = json.loads((run.folder / "metrics.json").read_text())
    assert list(entries) == ["test", "test:data-2", "test:data-3"]
    assert [each["data"]["dataset_name"] for each in entries.values()] == [first, *more]
    assert len(list(run.folder.glob("evaluation/*/report.html"))) == 3
    figures(run, "--dataset_name", more[1])
    assert json.loads((run.folder / "metrics.json").read_text()) == entries


def test_several_other_data_sets_are_all_checked_before_any_is_scored(run, tmp_path):
    a, b = (save(tmp_path / f"{name}.jsonl", solutions(range(n, n + 3))) for name, n in (("a", 20), ("b", 30)))
    assert run_command(run, "--dataset_name", a, "--dataset_name", tmp_path / "missing.csv") == 2 and not run.encoded
    assert run_command(run, "--dataset_name", a, "--dataset_name", b) == 0
    assert sorted(path.name[:9] for path in run.folder.glob("metrics*")) == ["metrics-a", "metrics-b"]


def test_another_runs_figures_are_never_replaced(run, make_run, tmp_path, capsys):
    other = make_run(tmp_path / "data.jsonl", "other", threshold=0.6)
    (other.folder / runs.CONFIG_FILE).touch()
    own = figures(other, "--output_dir", other.folder)
    assert own["fingerprint"] == other.fingerprint
    assert run_command(run, "--output_dir", other.folder) == 2
    assert "another run's folder" in capsys.readouterr().err
    assert json.loads((other.folder / "metrics.json").read_text())["test"] == own


@pytest.mark.parametrize("obstacle", ["evaluation", "metrics.json", "evaluation/test/report.html/file"])
def test_an_output_that_cannot_be_written_is_noticed_before_scoring(obstacle, run):
    (run.folder / obstacle).parent.mkdir(parents=True, exist_ok=True)
    (run.folder / obstacle).write_text("[1]")
    assert run_command(run) == 2
    assert not run.encoded and (run.folder / obstacle).read_text() == "[1]"


def test_no_output_overwrites_the_data(make_run, tmp_path, capsys):
    data = tmp_path / "out/evaluation/test/scores.parquet"
    data.parent.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(three_splits()), data)
    assert run_command(make_run(data), "--output_dir", tmp_path / "out") == 2
    assert "inputs" in capsys.readouterr().err and "code" in pq.read_schema(data).names


@pytest.mark.parametrize("name", ["contrastive", "pair"])
def test_a_stored_run_keeps_its_figures(name, real_data, tmp_path):
    folder = real_data.parent / "stored/v1" / name
    flags = ["--output_dir", str(tmp_path), "--cache_dir", str(tmp_path / "cache"), "--device", "cpu"]
    assert evaluate.main(["--run", str(folder), *flags]) == 0
    found, stored = (json.loads((each / "metrics.json").read_text())["test"] for each in (tmp_path, folder))
    assert found.keys() >= stored.keys()
    for key in CONTRACT:
        assert found[key] == pytest.approx(stored[key], abs=1e-3)
        assert found["baseline"][key] == pytest.approx(stored["baseline"][key], abs=1e-4)
    assert evaluate.main(["--summarise", str(folder), str(tmp_path)]) == 0


@pytest.mark.parametrize("many_snippets", [0, 1000])
def test_the_baselines_tiles_equal_the_plain_product(many_snippets, run, monkeypatch):
    monkeypatch.setattr(systems, "MANY_SNIPPETS", many_snippets)
    (eval_set,) = choose_sets([run], "test", [], {})
    for baseline in systems.baselines(eval_set).values():
        rows, columns, vectors = np.arange(10), np.arange(10, 36), baseline.vectors.toarray()
        np.testing.assert_allclose(baseline.matrix(rows, columns), vectors[rows] @ vectors[columns].T, atol=1e-6)
