import ast
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import config as config_command
import evaluate
import train

ROOT = Path(__file__).parents[1]
STAGES = ["source", "data", "features", "model", "runs", "training", "evaluation", "detection"]


def resolved(capsys, *flags):
    assert config_command.main([str(flag) for flag in flags]) == 0
    return yaml.safe_load(capsys.readouterr().out)


def test_a_flag_beats_the_file_which_beats_the_preset_in_any_order(tmp_path, capsys):
    (tmp_path / "c.yaml").write_text("\ufeffbatch_size: 10\r\nlearning_rate: 3e-4\r\n", encoding="utf-8")
    parts = [("--batch_size", "6"), ("--config", tmp_path / "c.yaml"), ("--preset", "paper")]
    for order in (parts, parts[::-1]):
        values = resolved(capsys, *(flag for part in order for flag in part))
        assert (values["batch_size"], values["learning_rate"], values["objective"]) == (6, 3e-4, "pair")


def test_a_budget_replaces_the_presets_whatever_its_unit(capsys):
    values = resolved(capsys, "--preset", "cpu", "--max_steps", "5000")
    assert (values["max_steps"], values["max_minutes"]) == (5000, None)


def test_muons_rate_follows_the_learning_rate_unless_it_is_given_too(capsys):
    preset, halved = (resolved(capsys, "--preset", "cpu", *flags) for flags in ([], ["--learning_rate", "1e-5"]))
    assert halved["matrix_learning_rate"] / 1e-5 == pytest.approx(
        preset["matrix_learning_rate"] / preset["learning_rate"]
    )
    assert resolved(capsys, "--learning_rate", "1e-5", "--matrix_learning_rate", "0.5")["matrix_learning_rate"] == 0.5
    assert resolved(capsys, "--preset", "paper", "--learning_rate", "1e-5")["matrix_learning_rate"] == 0


def test_several_data_sets_can_be_named_by_flags_or_in_a_file_and_flags_replace_the_file(tmp_path, capsys):
    (tmp_path / "c.yaml").write_text("dataset_name: [a, b, c]")
    for flags, expected in (([], ("a", ["b", "c"])), (["--dataset_name", "x", "--dataset_name=y"], ("x", ["y"]))):
        values = resolved(capsys, "--config", tmp_path / "c.yaml", *flags)
        assert (values["dataset_name"], values["more_datasets"]) == expected


def test_help_explains_each_setting_and_starts_with_the_five_that_a_newcomer_needs(capsys):
    with pytest.raises(SystemExit):
        train.main(["--help"])
    first = capsys.readouterr().out.partition("Start here")[2].partition("\n\n")[0]
    assert first.count("\n  --") == 5 and "The run's folder" in first


def test_the_printed_configuration_reads_back(tmp_path, capsys):
    values = resolved(
        capsys, "--preset", "scratch", "--class_weighting", "off", "--compile", "on", "--output_dir", "007"
    )
    assert (values["class_weighting"], values["compile"], values["output_dir"]) == ("off", "on", "007")
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(values))
    assert resolved(capsys, "--config", tmp_path / "c.yaml") == values


def test_on_and_off_need_no_quotes_in_a_file(tmp_path, capsys):
    (tmp_path / "c.yaml").write_text("class_weighting: off\ncompile: on\nwindows: false\n")
    values = resolved(capsys, "--config", tmp_path / "c.yaml")
    assert (values["class_weighting"], values["compile"], values["windows"]) == ("off", "on", False)


@pytest.mark.parametrize(
    ("flags", "file", "cause"),
    [
        (["--sed", "1"], "", "--sed"),
        (["--seed", "x"], "", "seed"),
        (["--max_steps", "0"], "", "max_steps must be positive"),
        (["--window_stride", "600"], "", "gaps"),
        (["--preset", "demo", "--language", "cobol"], "", "cobol"),
        (["--preset", "demo", "--model_name_or_path", "./nowhere"], "", "nowhere is not a folder"),
        ([], "learning_rat: 1", "learning_rat"),
        ([], "seed:", "seed"),
        ([], "compile: [a]", "compile"),
        ([], "- a list", "name: value"),
    ],
)
def test_bad_settings_get_status_2_and_one_message(tmp_path, capsys, flags, file, cause):
    (tmp_path / "c.yaml").write_text(file)
    assert train.main([*flags, "--config", str(tmp_path / "c.yaml"), "--cache_dir", str(tmp_path)]) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith("error: ") and cause in message


def test_without_a_gpu_the_default_names_the_cpu_preset_before_any_download(monkeypatch, capsys):
    def refuse(*_, **__):
        raise ConnectionError("no network")

    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    assert train.main([]) == 2
    warning, error = capsys.readouterr().err.splitlines()
    assert "--preset cpu" in warning and "Hugging Face Hub: no network" in error


def test_each_run_gets_a_folder_and_bare_evaluate_takes_the_newest(tiny_config, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first, second = (train.train(tiny_config(max_steps=1)) for _ in range(2))
    assert evaluate.main([]) == 0
    assert str(second) in capsys.readouterr().err
    assert (second / "metrics.json").exists() and not (first / "metrics.json").exists()


def test_the_documented_imports_work_and_the_scripts_load_nothing_heavy():
    program = """
import sys, config, detect, dfg_parser, evaluate, model, preprocess, train
assert not {"torch", "pyarrow", "transformers"} & set(sys.modules)
from config import Config
from dfg_parser import extract_dataflow
from preprocess import prepare_data
from model import GraphCodeBERTForCloneDetection
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("stage", STAGES)
def test_imports_run_one_way(stage):
    later = {f"clonegraph.{name}" for name in STAGES[STAGES.index(stage) + 1 :]} | {
        path.stem for path in ROOT.glob("*.py")
    }
    for path in (ROOT / "clonegraph" / stage).glob("*.py"):
        imported = [node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        assert not later & {".".join(name.split(".")[:2]) for name in imported}, path
