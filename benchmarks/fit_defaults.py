"""Make the fitted constants that ship with clonegraph. Test splits are never read.

CLONEGRAPH_DATA=FOLDER python -m benchmarks.fit_defaults words    the common words of each language
CLONEGRAPH_DATA=FOLDER python -m benchmarks.fit_defaults model    the default model's whitening and calibration
"""

import argparse
import math
import os
import sys
from collections import Counter, defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from clonegraph import storage
from clonegraph.allocator import keep_freed_memory
from clonegraph.cli import Arguments, command
from clonegraph.data.pool import Part
from clonegraph.data.sampling import sample_pairs
from clonegraph.features.terms import stems
from clonegraph.model import default_model
from clonegraph.model.calibration import Calibration
from clonegraph.model.embedder import Embedder
from clonegraph.model.whitening import Whitening, covariance_within
from clonegraph.model.words import RAREST
from clonegraph.runs import Run
from clonegraph.source.languages import LANGUAGES
from clonegraph.source.parsing import analyse_all

WIDE = ("wide/leetcode", "wide/rosetta", "wide/mbxp", "wide/methods")
COMMON_WORDS, SNIPPETS_FOR_WORDS = 200, 400  # of each language; of each language in each source
TRAIN_SNIPPETS, VALIDATION_SNIPPETS = 450, 250  # of each source
STYLES, SHRINKAGE = 16, 0.3
LIBRARY_FALSE_POSITIVE_RATE = 0.005


def read_split(source: str, split: str) -> pa.Table:
    table = pq.read_table(Path(os.environ["CLONEGRAPH_DATA"], f"{source}.parquet"))
    return table.filter(pc.equal(table["split"], split))


def training_codes(sources: tuple[str, ...], most: int) -> dict[str, list[str]]:
    """By language, with up to `most` from each source."""
    codes: dict[str, list[str]] = defaultdict(list)
    rng = np.random.default_rng(0)
    for table in (read_split(source, "train") for source in sources):
        for language in LANGUAGES:
            own = table.filter(pc.equal(table["language"], language))["code"]
            codes[language] += own.take(rng.permutation(len(own))[:most]).to_pylist()
    return codes


def fit_words() -> None:
    listed = {}
    for language, codes in training_codes((*WIDE, "wide/ports", "atcoder"), SNIPPETS_FOR_WORDS).items():
        snippets = analyse_all(codes, [language] * len(codes))["tokens"].to_pylist()
        holders = Counter(word for tokens in snippets for word in {w for token in set(tokens) for w in stems(token)})
        bands = defaultdict(list)
        for word, count in sorted(holders.items(), key=lambda item: (-item[1], item[0]))[:COMMON_WORDS]:
            if word.split() == [word]:
                bands[round(-4 * math.log(min(count / len(codes) + RAREST, 1))) / 4].append(word)
        listed[language] = {str(rarity): " ".join(words) for rarity, words in bands.items()}
    storage.write_json(default_model.COMMON_WORDS_FILE, listed)


def some_problems(
    table: pa.Table, snippets: int, solutions: int, rng: np.random.Generator
) -> tuple[pa.Table, np.ndarray]:
    """So many snippets, with up to so many solutions of a problem; and their problems."""
    groups = np.unique(table["group"].to_pylist(), return_inverse=True)[1]
    chosen = (rng.permutation(np.flatnonzero(groups == each))[:solutions] for each in rng.permutation(groups.max() + 1))
    rows = np.concatenate(list(chosen))[:snippets]
    return table.take(rows), groups[rows]


def fit_whitening(embedder: Embedder, rng: np.random.Generator) -> dict[str, Any]:
    """Each language's centre, and the directions in which solutions of one problem differ the most."""
    tables, groups = zip(
        *(some_problems(read_split(each, "train"), TRAIN_SNIPPETS, 4, rng) for each in WIDE), strict=True
    )
    codes, languages = ([row for table in tables for row in table[name].to_pylist()] for name in ("code", "language"))
    classes = torch.from_numpy(np.concatenate([len(WIDE) * own + source for source, own in enumerate(groups)]))
    pooled = embedder.pool(embedder.parse(codes, languages))
    centring = Whitening.fit(pooled, classes, languages)
    variances, directions = torch.linalg.eigh(covariance_within(centring.centred(pooled, languages), classes))
    variances += SHRINKAGE * variances.mean()
    # Each is shrunk until it varies no more than the next one would.
    styles = directions[:, -STYLES:] * (1 - (variances[-STYLES - 1] / variances[-STYLES:]).sqrt()).sqrt()
    return {
        "centers": {name: default_model.pack(center.numpy()) for name, center in centring.language_centers.items()},
        "styles": [default_model.pack(style) for style in styles.T.numpy()],
    }


def fit_model() -> None:
    embedder, rng = Run.pretrained(default_model.MODEL, **default_model.SETTINGS).embedder, np.random.default_rng(0)
    constants = fit_whitening(embedder, rng)
    embedder.head = default_model.default_head(constants)
    embedder.size = embedder.head.size

    similarities, labels, unrelated = [], [], []
    for source in (*WIDE, "wide/ports"):
        table = read_split(source, "validation")
        if source == "wide/ports":  # its C# comes from a few templates, so that many unrelated pairs are copies
            table = table.filter(pc.equal(table["language"], "java"))
        table, groups = some_problems(table, VALIDATION_SNIPPETS, len(table), rng)
        vectors = embedder.embed(embedder.parse(table["code"].to_pylist(), table["language"].to_pylist()))
        matrix = vectors @ vectors.T
        if source in WIDE:
            pairs = sample_pairs(Part(np.arange(len(table))), groups, 250, True, rng)
            similarities.append(matrix[pairs[:, 0], pairs[:, 1]])
            labels.append(pairs[:, 2])
        unrelated.append((matrix[np.triu(groups[:, None] != groups)], len(table) * (len(set(groups)) - 1) // 2))
    fitted = Calibration.fit(np.concatenate(similarities), np.concatenate(labels), unrelated, 0.001)
    on_libraries = float(fitted.probability(np.quantile(unrelated[-1][0], 1 - LIBRARY_FALSE_POSITIVE_RATE)))
    calibration = replace(fitted, threshold=max(fitted.threshold, on_libraries))
    storage.write_json(default_model.CONSTANTS_FILE, {"calibration": asdict(calibration), **constants})


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["words", "model"])
    keep_freed_memory()
    {"words": fit_words, "model": fit_model}[parser.parse_args(argv).what]()


if __name__ == "__main__":
    sys.exit(main())
