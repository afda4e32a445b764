"""How well copies rank above honest solutions, and how many of each pass the default cutoff.

python -m benchmarks.plagiarism            our overlap, in a collection and for each pair alone
python -m benchmarks.plagiarism --peers    beside Dolos and copydetect; see benchmarks/peers.py
python -m benchmarks.plagiarism --choose   choose the recipe without each real set in turn, and try it on that set
"""

import argparse
import itertools
import os
import random
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from benchmarks import peers
from benchmarks.disguises import disguised
from clonegraph.cli import Arguments, command
from clonegraph.detection.files import Skipped, Snippet
from clonegraph.detection.overlap import Overlaps, Recipe
from clonegraph.detection.snippets import Profile, Scope, read_texts
from clonegraph.errors import InputError

REAL_SETS = ("IR-Plag", "SOCO", "PROGpedia")
DISGUISED_TASKS = 100
LONE_HONEST = 1500  # of each collection's honest pairs, how many are also compared alone
RECIPES = [Recipe(*each) for each in itertools.product([(1, 2), (4, 8), (4, 8, 16)], [0, 1, 1.5, 2], [0, 0.5])]


class Collection(NamedTuple):
    """Java files that are searched together."""

    codes: list[str]
    profiles: list[Profile]
    pairs: np.ndarray
    """[n, 3]: two rows, and 1 for a copy."""


def collection(codes: list[str], pairs: list[tuple[int, int, int]]) -> Collection:
    texts = read_texts([Snippet(code, "java") for code in codes], Scope(), Skipped())
    return Collection(codes, [text.profile for text in texts], np.array(pairs))


def irplag(data: Path, by_task: bool = True) -> list[Collection]:
    """Each file against its task's original."""
    parts = defaultdict(list)
    for row in pq.read_table(data / "irplag.parquet").to_pylist():
        parts[row["group"] if by_task else ""].append(row)
    found = []
    for rows in parts.values():
        original = {row["group"]: at for at, row in enumerate(rows) if row["kind"] == "original"}
        pairs = [(original[row["group"]], at, row["kind"] == "plagiarized") for at, row in enumerate(rows)]
        found.append(collection([row["code"] for row in rows], [pair for pair in pairs if pair[0] != pair[1]]))
    return found


def students(data: Path, name: str) -> list[Collection]:
    rows, pairs = (
        pq.read_table(data / f"{file}.parquet", filters=[("group", "=", name)]).to_pylist()
        for file in ("students", "students_pairs")
    )
    at = {row["id"]: number for number, row in enumerate(rows)}
    return [collection([row["code"] for row in rows], [(at[p["id1"]], at[p["id2"]], p["label"]) for p in pairs])]


def atcoder(data: Path) -> list[Collection]:
    """For each task, one solution is copied at four levels of disguise; eight by other people are the honest ones."""
    wanted = [("language", "=", "java"), ("split", "=", "train")]
    tasks = defaultdict(list)
    for row in pq.read_table(data / "atcoder.parquet", filters=wanted).to_pylist():
        if len(row["code"]) < 2000:  # the size of a class exercise, and without a contestant's library
            tasks[row["group"]].append(row["code"])
    rng = random.Random(0)
    found = []
    for task in rng.sample(sorted(task for task in tasks if len(tasks[task]) > 8), DISGUISED_TASKS):
        honest = rng.sample(tasks[task], 9)
        codes = [*honest, *disguised(honest[0], rng)]
        found.append(collection(codes, [(0, row, row >= len(honest)) for row in range(1, len(codes))]))
    return found


def searched(profiles: list[Profile], pairs: np.ndarray, recipe: Recipe | None = None) -> np.ndarray:
    """[n, 3]: each pair's label, its overlap as a search gives it, and whether that reaches the default cutoff."""
    keys = np.array([profile.renamed_key for profile in profiles])
    distinct = np.sort(np.unique(keys, return_index=True)[1])
    overlaps = Overlaps([[profile] for profile in profiles], np.isin(np.arange(len(keys)), distinct), recipe)
    values = np.where(keys[pairs[:, 0]] == keys[pairs[:, 1]], 1, overlaps.of_pairs(pairs[:, :2]))
    return np.stack([pairs[:, 2], values, values >= overlaps.cutoff(distinct)], axis=1)


def ours(collections: list[Collection], recipe: Recipe | None = None) -> np.ndarray:
    return np.concatenate([searched(each.profiles, each.pairs, recipe) for each in collections])


def ours_alone(collections: list[Collection]) -> np.ndarray:
    """As `ours`, for the copies and a sample of the honest pairs, each as a collection of two."""
    rows = []
    for _, profiles, pairs in collections:
        honest = np.random.default_rng(0).permutation(pairs[pairs[:, 2] == 0])[:LONE_HONEST]
        for a, b, label in [*pairs[pairs[:, 2] == 1], *honest]:
            rows.append(searched([profiles[a], profiles[b]], np.array([[0, 1, label]])))
    return np.concatenate(rows)


def measures(result: np.ndarray) -> tuple[float, float]:
    from sklearn.metrics import average_precision_score, roc_auc_score

    return roc_auc_score(result[:, 0], result[:, 1]), average_precision_score(result[:, 0], result[:, 1])


def headline(name: str, result: np.ndarray) -> float:
    """Average precision where copies are few; where they are many, it is high for any measure."""
    return measures(result)[name in ("SOCO", "PROGpedia")]


def show(system: str, result: np.ndarray, has_precision: bool = True) -> None:
    area, precision = measures(result)
    line = f"  {system:24} ROC AUC {area:.3f}  average precision {f'{precision:.3f}' if has_precision else '-    '}"
    if result.shape[1] > 2:
        copies, honest = (result[result[:, 0] == label, 2].mean() for label in (1, 0))
        line += f"  reported: {copies:.0%} of copies, {honest:.2%} of honest pairs"
    print(line, flush=True)


def compare(name: str, collections: list[Collection], with_peers: bool) -> None:
    labels = np.concatenate([each.pairs[:, 2] for each in collections])
    print(f"{name}: {labels.sum():,} copies and {(labels == 0).sum():,} honest pairs")
    show("clonegraph", ours(collections))
    show("clonegraph, pair alone", ours_alone(collections), has_precision=False)
    if with_peers:
        found = zip(peers.dolos([each.codes for each in collections]), collections, strict=True)
        dolos = [scores.get(frozenset(pair), 0) for scores, each in found for pair in each.pairs[:, :2].tolist()]
        show("Dolos", np.stack([labels, dolos], axis=1))
        shares = np.concatenate([peers.copydetect(each.codes, each.pairs[:, :2].tolist()) for each in collections])
        show("copydetect", np.stack([labels, shares], axis=1))


def choose(sets: dict[str, list[Collection]]) -> None:
    results = {recipe: {name: headline(name, ours(each, recipe)) for name, each in sets.items()} for recipe in RECIPES}
    for left_out in [*REAL_SETS, "nothing"]:
        totals = {
            recipe: sum(value for name, value in values.items() if not name.startswith(left_out))
            for recipe, values in results.items()
        }
        best = max(totals, key=totals.__getitem__)
        print(f"With {left_out} left out: {best}")
        print("".join(f"  {name}: {value:.3f}\n" for name, value in results[best].items()), end="")


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--choose", action="store_true")
    flags = parser.parse_args(argv)
    if not os.environ.get("CLONEGRAPH_DATA"):
        raise InputError("set CLONEGRAPH_DATA to the folder that holds irplag, students and atcoder.parquet")
    data = Path(os.environ["CLONEGRAPH_DATA"])
    sets: dict[str, Callable[[], list[Collection]]] = {
        "IR-Plag": lambda: irplag(data),
        "SOCO": lambda: students(data, "soco"),
        "PROGpedia": lambda: students(data, "progpedia"),
        "IR-Plag, its seven tasks in one folder": lambda: irplag(data, by_task=False),
        "AtCoder, disguised by a script": lambda: atcoder(data),
    }
    if flags.choose:
        choose({name: load() for name, load in sets.items()})
    else:
        for name, load in sets.items():
            compare(name, load(), flags.peers)


if __name__ == "__main__":
    sys.exit(main())
