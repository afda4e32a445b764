"""Time evaluate.py outside the encoder, for which vectors drawn around a centre for each problem stand in.

CLONEGRAPH_DATA=FOLDER python -m benchmarks.evaluation_speed all_pairs --snippets 50000
CLONEGRAPH_DATA=FOLDER python -m benchmarks.evaluation_speed poj104 [--run RUN]
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import pyarrow as pa

import evaluate
from benchmarks.timing import seconds, show
from clonegraph.cli import Arguments, command
from clonegraph.config import Config
from clonegraph.data.corpus import Corpus, load_corpus
from clonegraph.data.leakage import seen_keys
from clonegraph.evaluation.assessment import assess
from clonegraph.evaluation.bootstrap import Bootstrap
from clonegraph.evaluation.evaluation_set import choose_sets
from clonegraph.evaluation.systems import Model, System, baselines
from clonegraph.metrics import upper_tiles
from clonegraph.model.calibration import Calibration
from clonegraph.model.similarity import Similarity
from clonegraph.runs import Run
from clonegraph.source.parsing import analyse_all

ENCODER_SIZE, SIZE = 384, 1152  # as under --preset cpu
CLONE_COSINE = 0.12  # gives a MAP@R near 0.7


class StandIn:
    def __init__(self) -> None:
        self.parts = {"encoder": slice(0, ENCODER_SIZE), "lexical": slice(ENCODER_SIZE, SIZE)}
        self.similarity, self.random = Similarity(), np.random.default_rng(0)

    def parse(self, codes: Sequence[str], languages: Sequence[str]) -> pa.Table:
        return analyse_all(codes, languages, workers=1)

    def embed(self, parsed: Sequence[Any]) -> np.ndarray:
        return self.random.standard_normal((len(parsed), SIZE), np.float32) / SIZE**0.5

    def embed_corpus(self, corpus: Corpus, snippets: Any) -> np.ndarray:
        centres = self.embed(range(corpus.groups.max() + 1))[corpus.groups[snippets]]
        return CLONE_COSINE**0.5 * centres + (1 - CLONE_COSINE) ** 0.5 * self.embed(snippets)


def stand_in_run(config: Config, folder: Path) -> Any:
    corpus = load_corpus(config)  # this also fills the cache, as training would have
    seen = seen_keys(corpus)
    return SimpleNamespace(
        folder=folder,
        config=config,
        is_trained=True,
        info={"part_thresholds": {"encoder": CLONE_COSINE / 2, "lexical": CLONE_COSINE / 2}},
        fingerprint="",
        data_fingerprint=corpus.fingerprint,
        calibration=Calibration(50, -25 * CLONE_COSINE, 0.5, 0.9, 0.001),
        embedder=StandIn(),
        seen_keys=lambda: seen,
        log=list,
    )


def all_pairs(run: Any, snippets: int) -> None:
    """Every figure of a system, against the bare products of its own vectors over the upper triangle."""
    (eval_set,) = choose_sets([run], "test", [], {})
    chosen = np.random.default_rng(0).permutation(len(eval_set.corpus.snippets))[:snippets]
    pairs = np.column_stack([np.random.default_rng(1).integers(len(chosen), size=(20_000, 2)), np.arange(20_000) % 2])
    eval_set = replace(eval_set, snippets=np.sort(chosen), pairs=pairs, listed=pairs)  # from all splits, for size
    bootstrap = Bootstrap(eval_set.units, 0)

    def compare(system: System) -> None:
        products = seconds(lambda: [system.matrix(*tile).shape for tile in upper_tiles(len(eval_set))])
        figures = seconds(lambda: assess(system, eval_set, np.arange(2000), bootstrap))
        stage = f"All pairs of {len(eval_set):,} snippets, {system.name}"
        show(stage, f"{figures:.1f} s", ("its products alone", f"{products:.1f} s", figures / products))

    for system in (Model("model", run, eval_set), *baselines(eval_set).values()):
        compare(system)


def poj104(run: Any) -> None:
    with mock.patch.object(Run, "open", return_value=run), contextlib.redirect_stdout(io.StringIO()):
        started = time.process_time()
        wall = seconds(lambda: evaluate.evaluate(evaluate.parse_arguments([])))
    show("evaluate.py on POJ-104, less the encoder", f"{wall:.1f} s ({time.process_time() - started:.1f} s of CPU)")


def whole_command(run: str, config: Config) -> None:
    with tempfile.TemporaryDirectory() as folder:
        flags = [
            "--run",
            run,
            "--dataset_name",
            config.dataset_name,
            "--cache_dir",
            config.cache_dir,
            "--output_dir",
            folder,
        ]
        wall = seconds(lambda: subprocess.run([sys.executable, evaluate.__file__, *flags], check=True))
    show("evaluate.py on POJ-104, the whole command", f"{wall:.1f} s")


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["all_pairs", "poj104"])
    parser.add_argument("--snippets", type=int, default=50_000, help="for all_pairs, drawn from POJ-104's 52,000")
    parser.add_argument("--run", help="for poj104, time the whole command with this run instead")
    parser.add_argument("--cache_dir", default=Config.cache_dir)
    given = parser.parse_args(argv)
    config = Config(str(Path(os.environ["CLONEGRAPH_DATA"], "poj104.parquet")), cache_dir=given.cache_dir)
    with tempfile.TemporaryDirectory() as folder:
        run = stand_in_run(config, Path(folder))
        if given.what == "all_pairs":
            all_pairs(run, given.snippets)
        elif given.run:
            whole_command(given.run, config)
        else:
            poj104(run)


if __name__ == "__main__":
    sys.exit(main())
