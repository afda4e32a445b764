"""A bag of tokens stands in for the encoder, so that any data can have a run at once."""

import json
import zlib

import numpy as np
import pyarrow.parquet as pq
import pytest

import evaluate
from clonegraph.model.similarity import Similarity
from clonegraph.source.parsing import analyse_all


class BagOfTokens:
    def __init__(self, run):
        self.run, self.similarity = run, Similarity()
        self.parts = run.parts

    def parse(self, codes, languages):
        return analyse_all(codes, languages, workers=1)

    def embed(self, parsed):
        self.run.encoded.append(len(parsed))
        vectors = np.zeros((len(parsed), 256), np.float32)
        for vector, tokens in zip(vectors, parsed["tokens"].to_pylist(), strict=True):
            # Sixteen entries of a quarter: every similarity is exact, whatever the order of its sum.
            vector[list(dict.fromkeys(zlib.crc32(token.encode()) % 256 for token in tokens))[:16]] = 0.25
        return vectors

    def embed_corpus(self, corpus, snippets):
        return self.embed(corpus.parsed.take(snippets))


def solutions(problems, split=None, language="python", each=6):
    rows = []
    for problem in problems:
        for number in range(each):
            random = np.random.default_rng([problem, number, len(language)])
            terms = " + ".join(map(str, [*(100 * problem + random.integers(7, size=7)), *random.integers(5, size=3)]))
            code = f"total = {terms}\nprint(total)\n" if language == "python" else f"int f() {{ return {terms}; }}"
            row = {"id": f"{language}{problem}-{number}", "group": f"p{problem}", "language": language, "code": code}
            rows.append(row | ({"split": split} if split else {}))
    return rows


def three_splits(language="python"):
    spans = {"train": range(1, 7), "validation": range(7, 11), "test": range(11, 17)}
    return [row for split, problems in spans.items() for row in solutions(problems, split, language)]


def save(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run_command(run, *flags):
    return evaluate.main(["--run", str(run.folder), *map(str, flags)])


def figures(run, *flags, file="metrics.json", split="test"):
    assert run_command(run, "--split", split, *flags) == 0
    (path,) = run.folder.glob(file)
    return json.loads(path.read_text(), parse_constant=pytest.fail)[split]


def scores(folder):
    (path,) = folder.glob("evaluation/test*/scores.parquet")
    return {name: np.array(column) for name, column in pq.read_table(path).to_pydict().items()}


def labelled_pairs(rows):
    return [(a, b, int(a["group"] == b["group"])) for a in rows for b in rows if a["id"] < b["id"]]
