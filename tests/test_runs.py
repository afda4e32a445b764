"""A run's folder: its checks, its export, and the files that the first release stored."""

import csv
import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file
from transformers import AutoModel, AutoTokenizer

import detect
import evaluate
import model as model_command
import train
from clonegraph import Detector
from clonegraph.errors import InputError
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.export import read_rows
from clonegraph.runs import Run

CODES = ["n = int(input())\nprint(n * (n + 1) // 2)", "print(input()[::-1])", 's = input()\nprint(sorted(s), "</s>")']


def export(run, folder):
    assert model_command.main(["--run", str(run), "--export", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def exported(tiny_run, tmp_path_factory):
    return export(tiny_run, tmp_path_factory.mktemp("export") / "hub")


def test_an_export_scores_the_same_and_names_no_local_path(tiny_run, exported):
    np.testing.assert_array_equal(Detector.load(exported).encode(CODES), Detector.load(tiny_run).encode(CODES))
    assert Run.load(exported).fingerprint == Run.load(tiny_run).fingerprint
    assert not any(str(tiny_run.parent).encode() in path.read_bytes() for path in exported.iterdir())


def test_transformers_opens_the_encoder_and_gives_our_ids(exported):
    loaded = AutoModel.from_pretrained(exported, add_pooling_layer=False).state_dict()
    stored = load_file(exported / "model.safetensors")
    assert all(np.array_equal(value.numpy(), stored[name]) for name, value in loaded.items())
    embedder = Run.load(exported).embedder
    parsed = embedder.parse(CODES, ["python"] * len(CODES))
    ours = build_features(parsed, embedder.tokenizer, Layout(512, 0, None)).documents["input_ids"].to_pylist()
    assert AutoTokenizer.from_pretrained(exported)(embedder.tokenizer.texts(parsed)).input_ids == ours


def test_sentence_transformers_gives_our_vectors_or_refuses(exported, tmp_path):
    library = pytest.importorskip("sentence_transformers")
    theirs, ours = library.SentenceTransformer(str(exported), trust_remote_code=True), Detector.load(exported)
    np.testing.assert_allclose(theirs.encode(CODES), ours.encode(CODES), atol=1e-2)
    java = ["int f(int a) { return a + 1; }"]
    np.testing.assert_allclose(theirs.encode(java, language="java"), ours.encode(java, "java"), atol=1e-6)
    assert theirs.similarity_fn_name == "dot"
    theirs.save(str(tmp_path))
    assert Run.load(tmp_path).fingerprint == Run.load(exported).fingerprint
    with pytest.raises(ValueError, match="trust_remote_code"):
        library.SentenceTransformer(str(exported))


def test_the_model_card_keeps_names_as_text_and_only_the_runs_own_figures(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    settings = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(settings.replace("dataset_name: demo", 'dataset_name: "a`<b>\\n\\n<i>"'))
    (run / "metrics.json").write_text(json.dumps({"test": {"fingerprint": "another run", "f1": 0.1234}}))
    card = (export(run, tmp_path / "hub") / "README.md").read_text()
    assert "`a'<b> <i>`" in card and "Not evaluated" in card


def zero_half(path):
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("model.safetensors", zero_half),
        ("space.safetensors", zero_half),
        ("space.safetensors", lambda path: path.unlink()),
        ("tokenizer.json", lambda path: path.write_text(path.read_text().replace('"print"', '"tnirp"') + " ")),
    ],
)
def test_a_run_whose_files_have_changed_is_refused(tiny_run, tmp_path, name, damage):
    damage(shutil.copytree(tiny_run, tmp_path / "run") / name)
    with pytest.raises(InputError, match=f"{name} is missing, damaged or from another run"):
        Detector.load(tmp_path / "run").encode(CODES)


def test_a_change_in_how_a_language_is_parsed_is_noticed_once_when_that_language_comes(tiny_run, monkeypatch, capsys):
    detector = Detector.load(tiny_run)
    detector.encode("int f() { return 1; }", "c")
    assert "parsed otherwise" not in capsys.readouterr().err
    monkeypatch.setattr("clonegraph.features.model_input.analysis_digest", lambda *_, **__: "another")
    detector.encode(CODES), detector.encode(CODES)
    assert capsys.readouterr().err.count("python is now parsed otherwise") == 1


def test_a_log_that_was_cut_short_gives_its_whole_lines(tiny_run, tmp_path):
    log = shutil.copytree(tiny_run, tmp_path / "run") / "log.jsonl"
    log.write_bytes(log.read_bytes()[:-9])
    assert Run.load(log.parent).log() == Run.load(tiny_run).log()[:-1]


def test_a_run_from_a_later_release_is_refused(tiny_run, tmp_path):
    folder = shutil.copytree(tiny_run, tmp_path / "run")
    (folder / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format version 99"):
        Run.load(folder)


@pytest.fixture
def stored(real_data, tmp_path, monkeypatch):
    """A copy of the version 1 samples, as the working folder."""
    if not (samples := real_data.parent / "stored" / "v1").is_dir():
        pytest.skip("the stored samples are not beside the data")
    shutil.copytree(samples, tmp_path / "v1", copy_function=shutil.copyfile)
    for folder in [tmp_path / "v1", *(tmp_path / "v1").rglob("*/")]:
        folder.chmod(0o755)
    monkeypatch.chdir(tmp_path / "v1")
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / "v1"


def scores(path):
    return [float(row["score"]) for row in csv.DictReader(path.open(encoding="utf-8-sig"))]


@pytest.mark.parametrize("again", [False, True], ids=["as stored", "exported again"])
@pytest.mark.parametrize(("run", "kind"), [("contrastive",) * 2, ("pair",) * 2, ("exported", "contrastive")])
def test_a_version_1_run_gives_its_stored_scores(stored, run, kind, again):
    folder = export(run, stored / "again") if again else run
    assert detect.main(["--run", str(folder), "--pairs", "pairs.csv", "--output", "now.csv"]) == 0
    np.testing.assert_allclose(scores(stored / "now.csv"), scores(stored / f"{kind}-scores.csv"), atol=1e-3)


@pytest.mark.parametrize("run", ["contrastive", "pair"])
def test_a_version_1_run_gives_its_stored_figures_on_the_same_test_problems(stored, run):
    before = json.loads((stored / run / "metrics.json").read_text())["test"]
    (stored / run / "metrics.json").unlink()
    assert evaluate.main(["--run", run]) == 0
    now = json.loads((stored / run / "metrics.json").read_text())["test"]
    assert {row["problem"] for row in now["by_problem"]} == {row["problem"] for row in before["by_problem"]}
    assert (now["f1"], now["map_at_r"]) == pytest.approx((before["f1"], before["map_at_r"]), abs=1e-3)


def test_a_version_1_run_is_checked_too_and_states_only_a_rate_that_it_can_support(stored):
    assert all(Run.load(stored / run).calibration.search_false_positive_rate > 0.01 for run in ("pair", "exported"))
    zero_half(stored / "pair" / "model.safetensors")
    with pytest.raises(InputError, match="damaged or from another run"):
        Detector.load("pair").encode(CODES)


def test_a_version_1_index_is_searched_with_nothing_lost_though_its_code_is_gone(stored):
    files = {path.read_text() for path in (stored / "code").rglob("*.py")}
    query = shutil.copyfile(stored / "code" / "to_binary" / "3.py", stored / "query.py")
    shutil.rmtree(stored / "code")
    detector = Detector.load("contrastive")
    assert detector.search("code.index").searched == len(files)
    best = detector.search(query, "code.index").matches[0]
    assert (best.verdict, best.b.code) == ("exact copy", query.read_text())


def test_version_1_rows_open_and_train(stored):
    assert read_rows(stored / "rows" / "train-rows.parquet")["num_docs"].to_numpy().sum() == 168
    flags = ["--preset", "demo", "--vocab_size", "300", "--dataset_name", "rows", "--max_steps", "2"]
    assert train.main([*flags, "--output_dir", "new"]) == 0


def test_training_can_start_from_a_version_1_run(stored):
    flags = ["--preset", "demo", "--model_name_or_path", "contrastive", "--data_seed", "7", "--structure_embeddings"]
    sizes = ["--code_length", "128", "--num_layers", "1", "--max_steps", "1"]
    assert train.main([*flags, *sizes, "--output_dir", "new"]) == 0
