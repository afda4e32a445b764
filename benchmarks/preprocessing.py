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


def features(name: str, codes: list[str], language: str, model: Path) -> None:
    tokenizer, layout = CodeTokenizer.load(model), Layout.of(Config())
    repeats = 1 if len(codes) > 5000 else 3
    floor = _parse(codes, language, repeats)
    ours = seconds(lambda: build_features(analyse_all(codes, [language] * len(codes)), tokenizer, layout), repeats)
    show(f"Features, {name}", f"{ours:.3f} s", ("one process's parse", f"{floor:.3f} s", ours / floor))


def _allowance(poolc: Path) -> float:
    """Seconds for one and a half reads of the files, and two and a half parses of their distinct snippets."""
    source = find_source(str(poolc))
    read = seconds(lambda: [pq.read_table(file.path).num_rows for file in source.files], 2)
    codes = read_pool(source, Config()).snippets["code"].to_pylist()
    return 1.5 * read + 2.5 * _parse(codes, "python")


def _parse(codes: list[str], language: str, repeats: int = 1) -> float:
    parser = Parser(Language(import_module(f"tree_sitter_{language}").language()))
    return seconds(lambda: [parser.parse(code.encode()) is None for code in codes], repeats)


def commands(poolc: Path, model: Path) -> None:
    allowance = _allowance(poolc)
    with tempfile.TemporaryDirectory() as cache:
        flags = ["--dataset_name", str(poolc), "--model_name_or_path", str(model), "--cache_dir", cache]
        for state in ("cold", "cached"):
            ours, peak = _run("preprocess.py", *flags)
            floor = ("1.5 reads and 2.5 parses", f"{allowance:.2f} s", ours / allowance)
            show(f"preprocess.py, {state}", f"{ours:.2f} s, peak {peak:.0f} MB", floor)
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
