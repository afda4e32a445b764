import contextlib
import errno
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import train as train_command
from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.features.prepared import prepare_data
from clonegraph.runs import Run
from clonegraph.training import state
from clonegraph.training.optimizer import Optimizer
from train import train

on_a_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="only a CPU repeats a run to the last bit")

# Imports once, then forks a training process for each line of input, which saves seconds on every kill.
LAUNCHER = """
import os, sys, torch._dynamo, sklearn.linear_model, train
import clonegraph.training.validation, clonegraph.training.monitor, clonegraph.training.run_folder
for line in sys.stdin:
    if (child := os.fork()) == 0:
        os._exit(train.main(sys.argv[1:]))
    print(child, flush=True)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def before_step(monkeypatch, number, action):
    step, calls = Optimizer.step, iter(range(1, 10**6))

    def interrupted(self, loss, rate):
        if next(calls) == number:
            action()
        step(self, loss, rate)

    monkeypatch.setattr(Optimizer, "step", interrupted)


def stop_early(config, monkeypatch, number=signal.SIGTERM):
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
        before_step(patch, 7, lambda: signal.raise_signal(number))
        train(config)
    assert stopped.value.code == 128 + number


def result(folder):
    run = Run.load(Path(folder))
    return run.fingerprint, run.calibration, [(each["step"], each.get("loss")) for each in run.log()]


@on_a_cpu
@pytest.mark.parametrize(
    ("number", "changes"), [(signal.SIGINT, {"dropout": 0.1}), (signal.SIGTERM, {"objective": "pair"})]
)
def test_a_signal_saves_first_and_the_resumed_run_ends_the_same(tiny_config, tmp_path, monkeypatch, number, changes):
    stop_early(tiny_config(output_dir=str(tmp_path / "broken"), **changes), monkeypatch, number)
    assert (tmp_path / "broken" / state.CHECKPOINT_FILE).exists()
    assert train_command.main(["--resume", "--output_dir", str(tmp_path / "broken")]) == 0
    assert result(tmp_path / "broken") == result(train(tiny_config(output_dir=str(tmp_path / "whole"), **changes)))


@on_a_cpu
def test_twenty_kills_at_random_moments_lose_nothing(tiny_config, tmp_path):
    # Under 200 steps every step is logged. A mean over several would lose those before a kill.
    config = tiny_config(
        max_steps=190, batch_size=8, pretrain_fraction=0.2, checkpoint_minutes=1e-4, num_validations=10
    )
    started = time.monotonic()
    expected = result(train(replace(config, output_dir=str(tmp_path / "whole"))))
    longest_life = (time.monotonic() - started) / 4
    (tmp_path / "config.yaml").write_text(replace(config, cache_dir=str(tmp_path / "cache")).to_yaml())
    rng, kills, runs = random.Random(0), 0, 0
    while kills < 20:  # a run that outlives its killer is checked too, and another is started
        folder, runs = tmp_path / f"run{runs}", runs + 1
        flags = ["--config", tmp_path / "config.yaml", "--resume", "--output_dir", folder]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
        with subprocess.Popen([sys.executable, "-c", LAUNCHER, *flags], **pipes) as launcher:
            while not (folder / "run.json").exists():
                print(file=launcher.stdin, flush=True)
                child = int(launcher.stdout.readline())
                if kills < 20:
                    time.sleep(rng.uniform(0, longest_life))
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(child, signal.SIGKILL)
                status = int(launcher.stdout.readline())
                assert status in (0, -signal.SIGKILL)
                kills += status != 0
        assert result(folder) == expected


def test_a_version_1_checkpoint_resumes(tiny_config, tmp_path, monkeypatch):
    config, path = tiny_config(output_dir=str(tmp_path), resume=True), tmp_path / state.CHECKPOINT_FILE
    stop_early(config, monkeypatch)
    with safe_open(path, "pt") as file:
        facts = file.metadata()["state"].replace("setup_seconds", "lexicon_seconds")
    tensors = {name.replace("objective.", ""): value.clone() for name, value in load_file(path).items()}
    tensors = {name: value for name, value in tensors.items() if not name.endswith("/snippets")}
    save_file(tensors, path, {"format_version": "1", "state": facts})
    assert [entry["step"] for entry in Run.load(train(config)).log() if "loss" in entry] == list(range(1, 13))


def test_resuming_with_other_settings_or_data_is_refused(tiny_config, tmp_path, monkeypatch):
    config = tiny_config(output_dir=str(tmp_path / "run"))
    stop_early(config, monkeypatch)
    with pytest.raises(InputError, match="add --resume"):
        train(config)
    with pytest.raises(InputError, match="seed was 42 and is now 1"):
        train(replace(config, resume=True, seed=1))
    pq.write_table(prepare_data(config).corpus.snippets.slice(1), tmp_path / "other.parquet")
    with pytest.raises(InputError, match="not the data that it started on"):
        train(replace(config, resume=True, dataset_name=str(tmp_path / "other.parquet")))
    assert Run.load(train(replace(config, resume=True))).info["steps"] == config.max_steps


def test_a_finished_run_is_never_overwritten(tiny_config, tiny_run):
    for resume in (False, True):
        with pytest.raises(InputError, match="never overwritten"):
            train(tiny_config(output_dir=str(tiny_run), resume=resume))


def test_a_full_disk_does_not_cost_the_last_checkpoint(tiny_config, tmp_path, monkeypatch):
    def fill_disk(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    config = tiny_config(output_dir=str(tmp_path), checkpoint_minutes=1e-9)
    stop_early(config, monkeypatch)
    saved = (tmp_path / state.CHECKPOINT_FILE).read_bytes()
    monkeypatch.setattr(state, "save_file", fill_disk)
    assert train_command.main(["--resume", "--output_dir", str(tmp_path)]) == 2
    assert (tmp_path / state.CHECKPOINT_FILE).read_bytes() == saved
    assert not list(tmp_path.glob("*partial*"))


def test_a_loss_that_is_not_finite_stops_the_run(tiny_config, tmp_path):
    with pytest.raises(InputError, match=r"loss is nan.*learning_rate"):
        train(tiny_config(learning_rate=1e30, output_dir=str(tmp_path)))
    assert not (tmp_path / "run.json").exists()


def test_running_out_of_memory_names_the_setting_to_lower(tiny_config, tmp_path, monkeypatch):
    def run_out():
        raise torch.OutOfMemoryError

    before_step(monkeypatch, 1, run_out)
    with pytest.raises(InputError, match="lower --max_tokens_per_pass"):
        train(tiny_config(output_dir=str(tmp_path)))


def test_a_damaged_cache_is_rebuilt(tiny_config, tmp_path):
    config = tiny_config(cache_dir=str(tmp_path))
    expected = prepare_data(config).features.documents.to_pylist()
    for path in tmp_path.glob("*/*.arrow"):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        storage.write_bytes(path, data)
    assert prepare_data(config).features.documents.to_pylist() == expected


def test_those_who_share_a_cache_build_an_entry_once(tmp_path):
    builds = []

    def build(folder):
        builds.append(folder)
        time.sleep(0.05)
        (folder / "value").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda _: (storage.cached(tmp_path, "x", "key", build) / "value").read_text(), range(4)))
    assert (len(builds), values) == (1, ["whole"] * 4)
