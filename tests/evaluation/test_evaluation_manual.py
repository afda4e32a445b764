"""The commands of docs/evaluation.md, as a shell expands them. Only the models are smaller."""

import csv
import json
import re
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import pytest
from stand_in_runs import solutions

import evaluate
import train
from clonegraph import runs
from clonegraph.evaluation import bootstrap

PAGE = Path(__file__).parents[2] / "docs/evaluation.md"
FIRST_COMMANDS, RECIPE = re.findall(r"```bash\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def run_as_written(tiny_config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bootstrap, "RESAMPLES", 50)
    tiny = asdict(tiny_config(max_steps=2, num_validations=1, lexical_size=8))
    smaller = ("hidden_size", "num_layers", "max_steps", "num_validations", "lexical_size", "cache_dir")
    scripts = {"train.py": (train, smaller), "evaluate.py": (evaluate, ["cache_dir"])}

    def run(commands):
        expanded = subprocess.run(
            ["bash", "-ec", f'python() {{ echo "$@"; }}\n{commands}'], capture_output=True, check=True
        )
        for name, *words in map(str.split, expanded.stdout.decode().splitlines()):
            script, settings = scripts[name]
            flags = [] if "--summarise" in words else [f"--{setting}={tiny[setting]}" for setting in settings]
            assert script.main(words + flags) == 0

    return run


def test_the_first_commands_run(run_as_written, tiny_run, tiny_pair_run):
    shutil.copytree(tiny_run, "runs/a")
    shutil.copytree(tiny_pair_run, "runs/b")
    rows = [row | {"difficulty": row["group"] > "p21"} for row in solutions(range(20, 24))]
    with Path("other.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    run_as_written(FIRST_COMMANDS)
    entries = json.loads(Path("runs/a/metrics.json").read_text())
    assert entries["test"]["compared"]["name"] == "b"
    assert entries["test"]["fingerprint"] == runs.Run.open("runs/a").fingerprint
    assert all(0 < entries["validation"]["parts"][part]["f1"] <= 1 for part in ("encoder", "lexical"))
    (other,) = Path("runs/a").glob("metrics-other-*.json")
    assert len(json.loads(other.read_text())["test"]["by_column"]["difficulty"]) == 2


def test_the_recipe_gives_the_table_that_it_describes(run_as_written, tiny_run):
    plain = Path("sentence-transformers/all-MiniLM-L6-v2")  # a folder of that name is used before the Hub
    plain.mkdir(parents=True)
    files = {runs.MODEL_CONFIG_FILE, runs.WEIGHTS_FILE, *runs.TOKENIZER_FILES}
    for name in files:
        shutil.copy(tiny_run / name, plain)
    run_as_written(RECIPE)
    with Path("table/summary.csv").open(newline="") as file:
        rows = {row["system"]: row for row in csv.DictReader(file)}
    parts = ("", ": encoder alone", ": lexical alone", ": words alone")
    trained = {f"data_flow_length={nodes}{part}": "3" for nodes in (128, 0) for part in parts}
    others = dict.fromkeys(["all-MiniLM-L6-v2, untrained", "TF-IDF", "Word TF-IDF"], "1")
    assert [(name, row["runs"]) for name, row in rows.items()] == list((trained | others).items())
    assert all(row["f1_difference_std"] and row["map_at_r_difference"] for row in list(rows.values())[1:])
    assert {path.name for path in plain.iterdir()} == files
