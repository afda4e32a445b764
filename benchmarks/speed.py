"""Time every stage beside its floor or its peers, check that the outputs agree, and print the ratios.

CLONEGRAPH_DATA=FOLDER python -m benchmarks.speed [--poolc FOLDER] [--model NAME] [--run RUN] [--stages ...]

The data folder holds python.parquet, atcoder.parquet and poj104.parquet.
A model folder with no weights gets random ones.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

from clonegraph import hub
from clonegraph.allocator import keep_freed_memory
from clonegraph.cli import Arguments, command
from clonegraph.config import Config
from clonegraph.data.corpus import load_corpus
from clonegraph.errors import InputError
from clonegraph.runs import Run

STAGES = ("preprocessing", "training", "encoding", "scoring", "copies", "search", "evaluation")
MODEL_FILES = ["config.json", "tokenizer*.json", "vocab.*", "merges.txt", "model.safetensors"]


def stock_checkpoint(name: str, folder: Path) -> Path:
    """A copy that we and both peers open in the same way."""
    from transformers import AutoConfig, AutoModel

    source = hub.model_folder(name, MODEL_FILES)
    folder.mkdir()
    for pattern in MODEL_FILES:
        for path in source.glob(pattern):
            shutil.copyfile(path, folder / path.name)
    if not (folder / "model.safetensors").exists():
        print(f"{name} has no safetensors weights, so they are random")
        AutoModel.from_config(AutoConfig.from_pretrained(folder)).save_pretrained(folder)
    return folder


def run_stages(flags: argparse.Namespace, data: Path, scratch: Path) -> None:
    from benchmarks import preprocessing

    model = stock_checkpoint(flags.model, scratch / "model")
    python = Config(
        dataset_name=str(data / "python.parquet"), language="python", model_name_or_path=str(model), dropout=0.0
    )
    java = replace(python, dataset_name=str(data / "atcoder.parquet"), language="java")
    configs = [config for config in (python, java) if config.language in flags.languages]
    if "preprocessing" in flags.stages:
        if flags.poolc:
            preprocessing.commands(flags.poolc, model)
        for config, count in product(configs, (200, 20_000)):
            codes = load_corpus(config).snippets["code"].to_pylist()[:count]
            preprocessing.features(f"{len(codes):,} {config.language} snippets", codes, str(config.language), model)

    from benchmarks import models
    from train import train

    print(models.Runtime.choose().name)
    for config in configs if "training" in flags.stages else ():
        models.training(str(config.language), config)
    one_step = replace(python, max_steps=1, batch_size=16, calibration_snippets=400, output_dir=str(scratch / "run"))
    briefly_trained = cache(lambda: Run.open(train(one_step)))
    for config in configs if "encoding" in flags.stages else ():
        run = Run.open(flags.run) if flags.run else briefly_trained()
        for count in (20, 10_000 if models.GPU else 300):
            models.encoding(f"{count:,} {config.language} snippets", run, config, count, flags.onnx)
    if "scoring" in flags.stages:  # the plain method has no compact input, so it needs a run of --model
        models.scoring(briefly_trained(), python)


def run_elsewhere(flags: argparse.Namespace) -> None:
    """Each in a process of its own, so that its memory and start-up are its own."""
    for stage, words in (
        ("copies", ["copies", *["--peers"] * flags.peers]),
        ("search", ["search_speed"]),
        ("evaluation", ["evaluation_speed", "all_pairs"]),
        ("evaluation", ["evaluation_speed", "poj104", *(["--run", flags.run] if flags.run else [])]),
    ):
        if stage in flags.stages:
            subprocess.run([sys.executable, "-m", f"benchmarks.{words[0]}", *words[1:]], check=True)


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="FacebookAI/roberta-base", help="a Hub id or a folder")
    parser.add_argument("--poolc", type=Path, help="a local copy of PoolC, for the rows that read it")
    parser.add_argument("--run", help="the run to encode and evaluate with (default: one step of training --model)")
    parser.add_argument("--onnx", type=Path, help="an int8 ONNX file of that run's backbone, to time beside it")
    parser.add_argument("--peers", action="store_true", help="also time jscpd and Dolos; see benchmarks/peers.py")
    parser.add_argument("--languages", nargs="+", choices=["python", "java"], default=["python", "java"])
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    flags = parser.parse_args(argv)
    if not (data := os.environ.get("CLONEGRAPH_DATA")):
        raise InputError("set CLONEGRAPH_DATA to the folder that holds python.parquet and atcoder.parquet")
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        run_stages(flags, Path(data), Path(scratch))
    run_elsewhere(flags)


if __name__ == "__main__":
    sys.exit(main())
