"""How a run ranks code that is not from contests, how often it calls unrelated functions clones, and how it searches.

CLONEGRAPH_DATA=FOLDER python -m benchmarks.beyond_contests [--run RUN] [--split validation] [--stages ...]

Without --run it measures the default model. MAP@R leaves out TypeScript and Rust, so that versions can be compared.
"""

import argparse
import importlib.util
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.fit_defaults import WIDE, read_split, some_problems
from clonegraph import Detector
from clonegraph.allocator import keep_freed_memory
from clonegraph.cli import Arguments, command
from clonegraph.evaluation import tfidf
from clonegraph.metrics import average_precisions_at_r
from clonegraph.model.embedding_head import part_vectors
from clonegraph.runs import Run
from clonegraph.source.parsing import outline_all
from clonegraph.source.text import read_text

PACKAGES = ("pip", "sklearn", "transformers", "pyarrow", "tqdm", "numpy")  # none of them shaped the model
FUNCTIONS, PAIRS = 300, 3000
UNSEEN, UNSEEN_SOLUTIONS = "poj104", 20  # a source that the general preset never trains on
HIDDEN_PAIRS, HAYSTACK = 100, 3000


def ranking(run: Run, split: str) -> None:
    for source in (*WIDE, UNSEEN):
        table = read_split(source, split)
        if source == UNSEEN:
            table = some_problems(table, len(table), UNSEEN_SOLUTIONS, np.random.default_rng(0))[0]
        table = table.filter(pc.invert(pc.is_in(table["language"], pa.array(["typescript", "rust"]))))
        groups = np.unique(table["group"].to_pylist(), return_inverse=True)[1]
        parsed = run.embedder.parse(table["code"].to_pylist(), table["language"].to_pylist())
        vectors = run.embedder.embed(parsed)
        systems = {"whole": vectors} | {name: part_vectors(vectors, part) for name, part in run.embedder.parts.items()}
        for name, terms in (("TF-IDF", tfidf.token_ngrams), ("word TF-IDF", tfidf.words)):
            systems[name] = tfidf.tfidf_vectors(terms, parsed, parsed, fewest=2).toarray()
        figures = {name: average_precisions_at_r(lambda a, b: a @ b.T, each, groups) for name, each in systems.items()}
        print(
            f"{source}, MAP@R:",
            ", ".join(f"{name} {np.nanmean(each):.3f}" for name, each in figures.items()),
            flush=True,
        )


def verdicts(run: Run, split: str) -> None:
    rng = np.random.default_rng(0)

    def called_clones(pairs: list[tuple[str, str]], language: str) -> str:
        return f"{np.mean([match.clone for match in Detector(run).compare_all(pairs, language)]):.1%} of {len(pairs):,}"

    def unrelated(functions: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """A function is its origin and its code."""
        some = [functions[index] for index in rng.permutation(len(functions))[:FUNCTIONS]]
        drawn = [(some[a], some[b]) for a, b in rng.integers(len(some), size=(PAIRS, 2))]
        return [(a[1], b[1]) for a, b in drawn if a[0] != b[0]]

    print("Unrelated Java methods of ports called clones:", called_clones(unrelated(_ports(split)), "java"), flush=True)
    print(
        "Unrelated functions of Python packages:",
        called_clones(unrelated(_installed_functions(rng)), "python"),
        flush=True,
    )
    print("Clones of methods found:", called_clones(_method_pairs(split, FUNCTIONS, rng), "java"), flush=True)


def searches(run: Run, split: str) -> None:
    import pip

    rng, detector = np.random.default_rng(0), Detector(run)
    with tempfile.TemporaryDirectory() as scratch:
        # A copy, since a search passes over what lies in a virtual environment.
        found = detector.search(
            shutil.copytree(Path(pip.__file__).with_name("_internal"), Path(scratch, "pip")), by="function"
        )
        names = [{match.a.name, match.b.name} for match in found.matches]
        places = [place for place, each in enumerate(names, 1) if each == {"get_purelib", "get_platlib"}]
        print(f"pip's _internal: {len(names)} pairs; get_purelib and get_platlib are at {places}", flush=True)

        others = [code for name in ("train", split) for _, code in _ports(name)]
        codes = {f"other_{row}": others[row] for row in rng.permutation(len(others))[:HAYSTACK]}
        for number, pair in enumerate(_method_pairs(split, HIDDEN_PAIRS, rng)):
            codes |= {f"{number}_{side}": code for side, code in enumerate(pair)}
        Path(scratch, "java").mkdir()
        for name, code in codes.items():
            Path(scratch, "java", f"{name}.java").write_text(f"class Unit {{\n{code}\n}}\n", encoding="utf-8")
        for least in (None, 0):
            matches = detector.search(Path(scratch, "java"), by="function", min_tokens=least).matches
            origins = [{Path(side.path).name.partition("_")[0] for side in (each.a, each.b)} for each in matches]
            hidden = sum(len(each) == 1 and each != {"other"} for each in origins)
            print(
                f"Hidden pairs found, min_tokens {least}: {hidden} of {HIDDEN_PAIRS}, among {len(matches):,} reported"
            )


def _ports(split: str) -> list[tuple[str, str]]:
    """The Java methods, each with its group."""
    rows = read_split("wide/ports", split).to_pylist()
    return [(row["group"], row["code"]) for row in rows if row["language"] == "java"]


def _method_pairs(split: str, count: int, rng: np.random.Generator) -> list[tuple[str, str]]:
    """Two members of each of so many groups, all drawn at random."""
    groups: dict[str, list[str]] = {}
    table = read_split("wide/methods", split)
    for row in table.take(rng.permutation(len(table))).to_pylist():
        groups.setdefault(row["group"], []).append(row["code"])
    pairs = [(codes[0], codes[1]) for _, codes in sorted(groups.items()) if len(codes) > 1]
    return [pairs[place] for place in rng.permutation(len(pairs))[:count]]


def _installed_functions(rng: np.random.Generator) -> list[tuple[str, str]]:
    """Each with its file."""
    files = []
    for spec in filter(None, map(importlib.util.find_spec, PACKAGES)):
        own = sorted(path for path in Path(str(spec.origin)).parent.rglob("*.py") if "test" not in path.name)
        files += [own[index] for index in rng.permutation(len(own))[:25]]
    functions = outline_all([read_text(file) for file in files], ["python"] * len(files), by_function=True)[0]
    return list(zip(map(str, functions["file"].to_pylist()), functions["code"].to_pylist(), strict=True))


@command
def main(argv: Arguments) -> None:
    stages = {"verdicts": verdicts, "ranking": ranking, "searches": searches}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--run")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--stages", nargs="+", choices=stages, default=stages)
    flags = parser.parse_args(argv)
    keep_freed_memory()
    run = Run.open(flags.run) if flags.run else Run.default()
    for stage in flags.stages:
        stages[stage](run, flags.split)


if __name__ == "__main__":
    sys.exit(main())
