"""The first try on a GPU box, with the card and the compiler played by mocks."""

import os
import subprocess
import sys
import time

import pytest
import torch

import train
from clonegraph.errors import InputError
from clonegraph.model import graph_encoder
from clonegraph.model.runtime import Runtime
from clonegraph.runs import Run
from clonegraph.training import setup


@pytest.fixture
def no_download(monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: pytest.fail("it began to download"))


@pytest.fixture
def card(monkeypatch):
    def install(capability, built):
        answers = {"is_available": True, "current_device": 0, "device_count": 1, "get_device_name": "Tesla"}
        for name, answer in (answers | {"get_device_capability": capability, "get_arch_list": built}).items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)

    return install


@pytest.mark.parametrize(("capability", "build"), [((7, 0), "cu126"), ((12, 0), "cu130")])
def test_a_card_without_kernels_gets_the_install_command_before_any_download(
    card, no_download, capsys, capability, build
):
    card(capability, ["sm_75", "sm_80", "sm_90a"])
    assert train.main([]) == 2
    message = capsys.readouterr().err
    assert "no kernels for the Tesla" in message and "pip install" in message and build in message


@pytest.mark.parametrize(
    ("capability", "dtype"), [((7, 5), torch.float16), ((8, 9), torch.bfloat16), ((12, 1), torch.bfloat16)]
)
def test_a_card_runs_kernels_of_its_own_generation_or_compiled_for_a_later_one(card, capability, dtype):
    card(capability, ["sm_75", "sm_86", "sm_100", "compute_100"])
    assert Runtime.choose() == Runtime(torch.device("cuda", 0), dtype)


def test_a_card_that_torch_cannot_see_is_named_unless_the_cpu_is_asked_for(monkeypatch, no_download, tmp_path, capsys):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho NVIDIA A100\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert train.main([]) == 2
    message = capsys.readouterr().err
    assert "NVIDIA A100" in message and "pip install" in message
    assert not Runtime.choose(device="cpu").on_gpu
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not Runtime.choose().on_gpu


@pytest.mark.parametrize("device", ["gpu", "cuda:x", "cuda:99"])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match=r"--device"):
        Runtime.choose(device=device)


@pytest.fixture
def compiler(monkeypatch):
    monkeypatch.setattr(setup, "_should_compile", lambda *_: True)
    return lambda compile_layer: monkeypatch.setattr(graph_encoder, "_compiled_layer", compile_layer)


def test_a_failed_compile_falls_back_unless_it_was_asked_for(compiler, tiny_config, tmp_path, capsys):
    def fail():
        raise RuntimeError("Python.h: No such file or directory")

    compiler(fail)
    assert Run.load(train.train(tiny_config(max_steps=2, output_dir=str(tmp_path / "auto")))).info["steps"] == 2
    assert "stock operations" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"--compile off.*Python\.h"):
        train.train(tiny_config(compile="on", output_dir=str(tmp_path / "on")))


def test_compiling_does_not_use_up_the_warm_up(compiler, tiny_config, tmp_path, monkeypatch):
    clock, waits = [0.0], [20.0]

    def slow_at_first():
        clock[0] += waits.pop() if waits else 0.5
        return graph_encoder.Layer.forward

    compiler(slow_at_first)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    config = tiny_config(max_steps=None, max_minutes=1.0, batch_size=8, lexical_size=0, output_dir=str(tmp_path))
    rates = [entry["learning_rate"] for entry in Run.load(train.train(config)).log() if "loss" in entry]
    assert rates[0] < rates[1] < rates[2] < max(rates)


def test_loading_a_detector_leaves_the_hosts_malloc_alone(tiny_run):
    program = f"""
import sys
sys.addaudithook(lambda event, values: event == "ctypes.dlsym" and values[1] == "mallopt" and print("changed"))
from clonegraph import Detector
Detector.load({str(tiny_run)!r}, device="cpu").encode("print(1)")
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout == b""
