"""The stages before the model, beside their floors. Ratios are our time over the floor's, so lower is better."""

import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import pyarrow.parquet as pq
from tree_sitter import Language, Parser

from benchmarks.timing import seconds, show
from clonegraph.config import Config
from clonegraph.data.readers import read_pool
from clonegraph.data.sources import find_source
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.source.parsing import analyse_all

ROOT = Path(__file__).parents[1]


def pool(poolc: Path) -> None:
    source = find_source(str(poolc))
    floor = seconds(lambda: [pq.read_table(file.path).num_rows for file in source.files], 2)
    ours = seconds(lambda: read_pool(source, Config()), 2)
    rows = sum(pq.read_metadata(file.path).num_rows for file in source.files)
    show(f"Pool, {rows:,} rows", f"{ours:.2f} s", ("pyarrow's read", f"{floor:.2f} s", ours / floor))


def features(name: str, codes: list[str], language: str, model: Path) -> None:
    tokenizer, layout = CodeTokenizer.load(model), Layout.of(Config())
    parser = Parser(Language(import_module(f"tree_sitter_{language}").language()))
    repeats = 1 if len(codes) > 5000 else 3
    floor = seconds(lambda: [parser.parse(code.encode()) is None for code in codes], repeats)
    ours = seconds(lambda: build_features(analyse_all(codes, [language] * len(codes)), tokenizer, layout), repeats)
    show(f"Features, {name}", f"{ours:.3f} s", ("one process's parse", f"{floor:.3f} s", ours / floor))


def commands(poolc: Path, model: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        flags = ["--dataset_name", str(poolc), "--model_name_or_path", str(model), "--cache_dir", cache]
        for state in ("cold", "cached"):
            show(f"preprocess.py, {state}", "{:.2f} s, peak {:.0f} MB".format(*_run("preprocess.py", *flags)))
    slowest = max((_run(script.name, "--help")[0], script.name) for script in ROOT.glob("*.py"))
    show("Slowest --help", "{:.2f} s ({})".format(*slowest))


def _run(script: str, *flags: str) -> tuple[float, float]:
    """Seconds, and the largest process's peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, ROOT / script, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{script} {' '.join(flags)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
