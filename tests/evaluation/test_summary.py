"""evaluate.py --summarise."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from stand_in_runs import figures, save, solutions, three_splits

import evaluate


def summarise(*runs):
    return evaluate.main(["--summarise", *(str(run.folder) for run in runs), "--output_dir", "table"])


def table(*runs):
    assert not runs or summarise(*runs) == 0
    with Path("table/summary.csv").open(encoding="utf-8", newline="") as file:
        return {row["system"]: row for row in csv.DictReader(file)}


def spread(row, measure):
    return [float(row[measure]), float(row[f"{measure}_std"])]


def expected_spread(values):
    return pytest.approx([np.mean(values), np.std(values, ddof=1)])


def test_systems_are_named_by_the_settings_that_differ_and_paired_by_seed(make_run, tmp_path):
    data, plain = save(tmp_path / "data.jsonl", three_splits()), make_run(None, "plain")
    thresholds = {(128, 1): 0.5, (128, 2): 0.6, (0, 2): 0.7, (0, 1): 0.4}
    runs = [
        make_run(data, f"{nodes}-{seed}", threshold, seed=seed, data_flow_length=nodes, output_dir=f"{nodes}-{seed}")
        for (nodes, seed), threshold in thresholds.items()
    ]
    found = [figures(run, "--compare", plain.folder) for run in runs]
    f1, rows = np.array([each["f1"] for each in found]), table(*runs)
    assert {name: row["runs"] for name, row in rows.items()} == {
        "data_flow_length=128": "2",
        "data_flow_length=0": "2",
        "plain, untrained": "1",
        "TF-IDF": "1",
        "Word TF-IDF": "1",
    }
    assert spread(rows["data_flow_length=0"], "f1") == expected_spread(f1[2:])
    assert spread(rows["data_flow_length=0"], "f1_difference") == expected_spread(f1[[3, 2]] - f1[:2])
    assert spread(rows["TF-IDF"], "f1_difference") == expected_spread(found[0]["baseline"]["f1"] - f1[:2])
    assert rows["TF-IDF"]["f1_std"] == rows["data_flow_length=128"]["f1_difference"] == ""

    unpaired = table(*runs[:3])["data_flow_length=0"]
    assert float(unpaired["f1_difference"]) == pytest.approx(f1[2] - f1[:2].mean())
    assert unpaired["f1_difference_std"] == ""


def test_folds_are_pooled_but_a_system_must_have_them_all(make_run, tmp_path, capsys):
    data = save(tmp_path / "data.jsonl", solutions(range(1, 10)))
    folds = [make_run(data, f"fold{fold}", num_folds=3, fold=fold) for fold in range(3)]
    assert summarise(*folds) == 2
    found, rows = [figures(run) for run in folds], table(*folds)
    assert spread(rows["trained"], "f1") == expected_spread([each["f1"] for each in found])
    assert spread(rows["TF-IDF"], "f1_difference") == expected_spread([-f["baseline"]["lead"]["f1"] for f in found])
    other = make_run(data, "other", num_folds=3, dropout=0.2)
    figures(other)
    assert summarise(*folds, other) == 2
    assert "dropout=0.2 was not evaluated on all 3 folds" in capsys.readouterr().err


@pytest.mark.parametrize("folds", [0, 3])
@pytest.mark.parametrize("change", [{"data_seed": 1}, {"max_test_samples": 20}, {"data": "more.jsonl"}])
def test_figures_on_different_data_are_not_pooled(change, folds, make_run, tmp_path, capsys):
    settings = {"data": save(tmp_path / "data.jsonl", solutions(range(1, 21))), "num_folds": folds}
    save(tmp_path / "more.jsonl", solutions(range(1, 22)))
    runs = make_run(**settings), make_run(**settings | change, name="other", fold=folds // 3)
    for run in runs:
        figures(run)
    assert summarise(*runs) == 2
    assert "different data" in capsys.readouterr().err and not Path("table").exists()


def test_other_weights_from_the_same_settings_and_seed_are_another_system(run, make_run, tmp_path):
    edited = make_run(tmp_path / "data.jsonl", "edited", 0.6, parts={"encoder": slice(0, 100)})
    f1 = [figures(each)["f1"] for each in (run, edited)]
    rows = table(run, edited)
    assert [float(rows[name]["f1"]) for name in ("trained", "trained (2)")] == f1
    assert rows["trained (2): encoder alone"]["map_at_r"]


def test_names_stay_text_in_every_format(run, make_run, capsys):
    plain = make_run(None, "=1+1|<b>[a](b) \\input{x} 5% & _x_\n\x1b")
    figures(run, "--compare", plain.folder)
    assert list(table(run))[1].startswith("'=1+1|<b>")
    assert "\x1b" not in capsys.readouterr().out
    markdown, latex = (Path(f"table/summary.{kind}").read_text(encoding="utf-8") for kind in ("md", "tex"))
    assert r"| =1+1\|\<b\>\[a\](b) \\input{x} 5% \& \_x\_\\n\\x1b, untrained |" in markdown
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines()[2:]}) == 1
    assert r"\textless{}b\textgreater{}{[}a](b) \textbackslash{}input\{x\} 5\% \& \_x\_" in latex
    assert latex.isascii()
