"""Time every stage beside its floor or its peers, check that the outputs agree, and print the ratios.

CLONEGRAPH_DATA=FOLDER python -m benchmarks.speed [--poolc FOLDER] [--model NAME] [--stages ...]

The data folder holds python.parquet and atcoder.parquet. A model folder with no weights gets random ones.
"""

import argparse
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from clonegraph import hub
from clonegraph.cli import Arguments, command
from clonegraph.config import Config
from clonegraph.data.corpus import load_corpus
from clonegraph.errors import InputError

STAGES = ("preprocessing", "training", "encoding", "scoring")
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
    if "preprocessing" in flags.stages:
        if flags.poolc:
            preprocessing.commands(flags.poolc, model)
            preprocessing.pool(flags.poolc)
        for name, config, count in (("Python", python, None), ("Java", java, None), ("200 snippets", python, 200)):
            codes = load_corpus(config).snippets["code"].to_pylist()[:count]
            preprocessing.features(name, codes, str(config.language), model)

    from benchmarks import models
    from train import train

    print(models.Engine.choose("auto", 0).name)
    if "training" in flags.stages:
        models.training("Python", python, models.BATCH)
        models.training("Java", java, models.BATCH // 2)
    if "encoding" in flags.stages:
        large = 10_000 if models.GPU else 600
        for name, config, count in (
            ("Python", python, large),
            ("Java", java, large // 2),
            ("200 snippets", python, 200),
        ):
            models.encoding(name, config, count)
    if "scoring" in flags.stages:
        one_step = replace(python, max_steps=1, batch_size=16, validation_snippets=400, output_dir=str(scratch / "run"))
        run = train(one_step)
        shutil.copy(model / "tokenizer_config.json", run)
        models.scoring(run, python)


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="FacebookAI/roberta-base", help="a Hub id or a folder")
    parser.add_argument("--poolc", type=Path, help="a local copy of PoolC, for the rows that read it")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    flags = parser.parse_args(argv)
    if not (data := os.environ.get("CLONEGRAPH_DATA")):
        raise InputError("set CLONEGRAPH_DATA to the folder that holds python.parquet and atcoder.parquet")
    with tempfile.TemporaryDirectory() as scratch:
        run_stages(flags, Path(data), Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
