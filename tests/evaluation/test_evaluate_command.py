"""evaluate.py end to end. A bag of tokens stands in for the encoder, so that any data can have a run at once."""

import json
import zlib
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics as sk

import evaluate
from clonegraph import metrics, runs
from clonegraph.config import Config
from clonegraph.data.corpus import load_corpus
from clonegraph.data.leakage import seen_keys
from clonegraph.evaluation import bootstrap
from clonegraph.features.export_folder import EXPORT_FILE
from clonegraph.metrics import average_precisions_at_r
from clonegraph.model.similarity import Similarity
from clonegraph.source.limits import MAX_BYTES
from clonegraph.source.parsing import analyse_all

CONTRACT = {"accuracy", "precision", "recall", "f1", "roc_auc", "average_precision", "map_at_r", "threshold"}


class BagOfTokens:
    def __init__(self, run):
        self.run, self.similarity = run, Similarity()

    def parse(self, codes, languages):
        return analyse_all(codes, languages, workers=1)

    def embed(self, parsed):
        self.run.encoded.append(len(parsed))
        vectors = np.zeros((len(parsed), 256), np.float32)
        for vector, tokens in zip(vectors, parsed["tokens"].to_pylist(), strict=True):
            # Sixteen entries of a quarter: every similarity is exact, whatever the order of its sum.
            vector[list(dict.fromkeys(zlib.crc32(token.encode()) % 256 for token in tokens))[:16]] = 0.25
        return vectors

    def embed_corpus(self, corpus, snippets):
        return self.embed(corpus.parsed.take(snippets))


@pytest.fixture
def make_run(tmp_path, monkeypatch):
    made = {}
    monkeypatch.setattr(runs, "find_run", Path)
    monkeypatch.setattr(runs.Run, "load", lambda folder, device="auto": made[folder])
    monkeypatch.setattr(bootstrap, "RESAMPLES", 50)
    monkeypatch.setattr(metrics, "BLOCK_CELLS", 1000)

    def make(data, name="run", threshold=0.5, **settings):
        config = Config(str(data), cache_dir=str(tmp_path / "cache"), preprocessing_num_workers=1, **settings)
        corpus, folder = load_corpus(config), tmp_path / name
        folder.mkdir()
        made[folder] = SimpleNamespace(
            folder=folder,
            config=config,
            corpus=corpus,
            data_fingerprint=corpus.fingerprint,
            seen_keys=lambda: seen_keys(corpus),
            calibration=SimpleNamespace(threshold=threshold, probability=lambda s: np.clip(s, 0, 1).astype(float)),
            log=list,
            encoded=[],
        )
        made[folder].embedder = BagOfTokens(made[folder])
        return made[folder]

    return make


def solutions(problems, split=None, language="python", each=6):
    rows = []
    for problem in problems:
        for number in range(each):
            random = np.random.default_rng([problem, number, len(language)])
            terms = " + ".join(map(str, [*(100 * problem + random.integers(7, size=7)), *random.integers(5, size=3)]))
            code = f"total = {terms}\nprint(total)\n" if language == "python" else f"int f() {{ return {terms}; }}"
            row = {"id": f"{language}{problem}-{number}", "group": f"p{problem}", "language": language, "code": code}
            rows.append(row | ({"split": split} if split else {}))
    return rows


def three_splits(language="python"):
    spans = {"train": range(1, 7), "validation": range(7, 11), "test": range(11, 17)}
    return [row for split, problems in spans.items() for row in solutions(problems, split, language)]


def save(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def run(make_run, tmp_path):
    return make_run(save(tmp_path / "data.jsonl", three_splits()))


def run_command(run, *flags):
    return evaluate.main(["--run", str(run.folder), *map(str, flags)])


def figures(run, *flags, file="metrics.json", split="test"):
    assert run_command(run, "--split", split, *flags) == 0
    (path,) = run.folder.glob(file)
    return json.loads(path.read_text(), parse_constant=pytest.fail)[split]


def scores(folder):
    (path,) = folder.glob("evaluation/test*/scores.parquet")
    return {name: np.array(column) for name, column in pq.read_table(path).to_pydict().items()}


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


def test_only_rewrites_that_change_the_parse_are_encoded_again(run):
    rewrites = figures(run)["rewrites"]
    assert run.encoded == [36, rewrites["renamed"]["snippets"]]
    assert rewrites["commented"]["text_changed"] == rewrites["commented"]["snippets"]
    assert rewrites["commented"]["verdicts_changed"] == rewrites["reformatted"]["verdicts_changed"] == 0
    assert rewrites["renamed"]["verdicts_changed"] > 0  # a bag of tokens leans on shared names


def test_code_that_has_several_ids_is_encoded_once(run, tmp_path):
    rows = solutions(range(20, 23))
    other = save(tmp_path / "other.jsonl", rows + [row | {"id": f"again-{row['id']}"} for row in rows])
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


def labelled_pairs(rows):
    return [(a, b, int(a["group"] == b["group"])) for a in rows for b in rows if a["id"] < b["id"]]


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


def test_poj_104_answers_score_as_our_map_at_r(make_run, tmp_path):
    rows = three_splits()
    for split, name in {"train": "train", "validation": "valid", "test": "test"}.items():
        part = [{"code": r["code"], "label": r["group"], "index": r["id"]} for r in rows if r["split"] == split]
        save(tmp_path / "poj" / f"{name}.jsonl", part)
    run = make_run(tmp_path / "poj", language="python")
    found, label = figures(run), {row["id"]: row["group"] for row in rows}
    lines = map(json.loads, (run.folder / "evaluation/test/predictions.jsonl").read_text().splitlines())
    hits = np.array([[label[answer] == label[line["index"]] for answer in line["answers"]] for line in lines])
    assert hits.shape == (36, 5)
    assert found["map_at_r"] == pytest.approx((hits * hits.cumsum(axis=1) / np.arange(1, 6)).mean())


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


def test_folds_are_summarised_by_mean_and_spread(make_run, tmp_path, capsys):
    data = save(tmp_path / "data.jsonl", solutions(range(1, 10)))
    folds = [make_run(data, f"fold{fold}", num_folds=3, fold=fold) for fold in range(3)]
    command = ["--summarise", *(str(run.folder) for run in folds)]
    assert evaluate.main(command) == 2
    f1 = [figures(run)["f1"] for run in folds]
    capsys.readouterr()
    assert evaluate.main(command) == 0
    (line,) = (line for line in capsys.readouterr().out.splitlines() if "F1" in line)
    assert line.split()[1:3] == [f"{np.mean(f1):.4f}", f"{np.std(f1, ddof=1):.4f}"]


@pytest.mark.parametrize("fixture", ["tiny_run", "tiny_pair_run"])
def test_a_trained_run_of_either_objective_is_evaluated_at_its_own_threshold(fixture, request, tmp_path):
    folder = request.getfixturevalue(fixture)
    assert evaluate.main(["--run", str(folder), "--output_dir", str(tmp_path)]) == 0
    found, pairs = json.loads((tmp_path / "metrics.json").read_text())["test"], scores(tmp_path)
    assert found["threshold"] == runs.Run.load(folder).calibration.threshold
    assert found["f1"] == pytest.approx(sk.f1_score(pairs["label"], pairs["score"] >= found["threshold"]))
    assert "<h2>Training</h2>" in (tmp_path / "evaluation/test/report.html").read_text(encoding="utf-8")
