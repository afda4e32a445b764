"""Does a pair table without problems give a test F1 that holds on unseen problems?

python -m benchmarks.pair_tables snippets.parquet FOLDER

It writes FOLDER/pairs.csv (1,200 pairs from 30 problems) and FOLDER/unseen.csv (4,000 from 60 others), and fits a
linear model, which learns problems by heart as an encoder does, to the splits of three data seeds.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from clonegraph.cli import Arguments, command
from clonegraph.config import Config
from clonegraph.data.corpus import Corpus, load_corpus


def draw_pairs(problems: list[list[str]], rows: int, rng: np.random.Generator) -> pa.Table:
    pairs = []
    for row in range(rows):
        first, second = (problems[number] for number in rng.choice(len(problems), 2, replace=False))
        second = first if row % 2 else second
        left, right = rng.choice(min(len(first), len(second)), 2, replace=False)
        pairs.append({"code1": first[left], "code2": second[right], "label": row % 2})
    return pa.Table.from_pylist(pairs)


def f1_on_test_and_unseen(corpus: Corpus, unseen: pa.Table) -> list[float]:
    code = corpus.snippets["code"]
    train, validation, test = (
        pa.table([code.take(pairs[:, 0]), code.take(pairs[:, 1]), pairs[:, 2]], unseen.column_names)
        for pairs in (corpus.splits[name].pairs for name in ("train", "validation", "test"))
    )
    words = TfidfVectorizer(token_pattern=r"\w+|\S", ngram_range=(1, 3), binary=True)
    words.fit(code.take(corpus.splits["train"].snippets).to_pylist())

    def features(table: pa.Table) -> object:
        return words.transform(table["code1"].to_pylist()).multiply(words.transform(table["code2"].to_pylist()))

    model = LogisticRegression(C=1000, max_iter=1000).fit(features(train), train["label"])
    scores = model.decision_function(features(validation))
    threshold = max(scores, key=lambda each: f1_score(validation["label"], scores >= each))
    return [f1_score(table["label"], model.decision_function(features(table)) >= threshold) for table in (test, unseen)]


def measure(snippets: Path, folder: Path) -> None:
    rng, solutions = np.random.default_rng(0), dict[str, list[str]]()
    for row in pq.read_table(snippets, columns=["group", "code"]).to_pylist():
        solutions.setdefault(row["group"], []).append(row["code"])
    problems = [solutions[name] for name in rng.permutation(sorted(solutions))]
    problem_of = {code: number for number, codes in enumerate(problems[:30]) for code in codes}
    folder.mkdir(parents=True, exist_ok=True)
    csv.write_csv(draw_pairs(problems[:30], 1200, rng), folder / "pairs.csv")
    csv.write_csv(unseen := draw_pairs(problems[30:90], 4000, rng), folder / "unseen.csv")
    for seed in (1, 2, 3):
        corpus = load_corpus(Config(str(folder / "pairs.csv"), data_seed=seed, cache_dir=str(folder / "cache")))
        problem = np.array([problem_of[code] for code in corpus.snippets["code"].to_pylist()])
        trained = np.bincount(problem[corpus.splits["train"].snippets], minlength=30) / np.bincount(problem)
        leaked = trained[problem[corpus.splits["test"].snippets]].mean()
        test, other = f1_on_test_and_unseen(corpus, unseen)
        print(
            f"Data seed {seed}: F1 {test:.3f} on test, {other:.3f} unseen; {leaked:.1%} of a test problem is in train"
        )


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("snippets", type=Path)
    parser.add_argument("folder", type=Path)
    measure(**vars(parser.parse_args(argv)))


if __name__ == "__main__":
    sys.exit(main())
