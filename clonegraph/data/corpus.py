"""The corpus: one or more data sets, split, kept from leaking into each other, sampled and joined."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data import leakage
from clonegraph.data.data_report import describe_split, summary, totals
from clonegraph.data.dataset import Dataset, check_classes, load_dataset
from clonegraph.data.pool import Part, number_groups
from clonegraph.data.sampling import decide_class_weights, sample_pairs
from clonegraph.data.splits import SPLITS, missing_class
from clonegraph.data.tables import read_table
from clonegraph.errors import InputError
from clonegraph.source.parsing import in_one_piece
from clonegraph.storage import check_format, digest, read_json, replacing, write_json

FORMAT_VERSION = 2
DRAWN_TRAIN_PAIRS = 500_000  # from a snippet table, when max_train_samples sets no number
PAIR_COLUMNS = ("left", "right", "label")


@dataclass(frozen=True)
class Split:
    snippets: np.ndarray
    """Sorted pool indices."""
    pairs: np.ndarray
    """[n, 3] int32 left, right, label. Empty for train when the contrastive objective learns from problems."""

    def shifted(self, by: int) -> "Split":
        return Split(self.snippets + by, self.pairs + np.array([by, by, 0], np.int32))


@dataclass(frozen=True)
class Corpus:
    snippets: pa.Table
    """The pool, one source after another: id, code, language, and group (null when the data has no problems)."""
    parsed: pa.Table
    """`analyse_all` of the pool. It is made from code and language alone, and is all that a model is given."""
    groups: np.ndarray
    """Each snippet's problem as an int32, which no two sources share. All are -1 if a source has no problems."""
    splits: dict[str, Split]
    class_weights: tuple[float, float] | None
    """For non-clones and clones."""
    report: dict[str, Any]
    """With several sources it has totals, and under "sources" a report for each."""
    pool_key: str
    """Identifies `parsed`: the code, its languages, the grammars and the parser."""
    fingerprint: str
    """Identifies the pool and how it was dealt, however many pairs are sampled and whatever other data took out."""
    source_sketches: list[np.ndarray] = field(default_factory=list, repr=False)
    """From the cache. A saved corpus makes them again when they are needed."""

    @cached_property
    def sketches(self) -> np.ndarray:
        """Of the problems of a corpus with one source."""
        return self.source_sketches[0] if self.source_sketches else leakage.sketch(self.snippets, self.parsed)

    @property
    def source_reports(self) -> list[dict[str, Any]]:
        return list(self.report.get("sources", [self.report]))

    @property
    def source_names(self) -> list[str]:
        return [report["data"]["name"] for report in self.source_reports]

    @cached_property
    def sources(self) -> np.ndarray:
        """Each snippet's source, as an int32 position in `source_names`."""
        sizes = [report["data"]["snippets"] for report in self.source_reports]
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def source(self, number: int) -> "Corpus":
        """One source as a corpus of its own, with its snippets numbered from 0."""
        if "sources" not in self.report:
            return self
        start, end = np.searchsorted(self.sources, [number, number + 1]).tolist()
        splits = {
            name: Split(
                split.snippets[self.sources[split.snippets] == number],
                split.pairs[self.sources[split.pairs[:, 0]] == number],
            ).shifted(-start)
            for name, split in self.splits.items()
        }
        snippets, parsed, report = self.snippets[start:end], self.parsed[start:end], self.source_reports[number]
        keys = report["pool_key"], report["fingerprint"], self.source_sketches[number : number + 1]
        return Corpus(snippets, parsed, number_groups(snippets), splits, self.class_weights, report, *keys)

    def save(self, folder: Path) -> None:
        """Write a copy that needs neither the data nor the cache."""
        tables = {"snippets": self.snippets, "parsed": self.parsed}
        for name, split in self.splits.items():
            tables[f"{name}-snippets"] = pa.table({"snippet": split.snippets})
            tables[f"{name}-pairs"] = pa.table(dict(zip(PAIR_COLUMNS, split.pairs.T, strict=True)))
        (folder / "corpus.json").unlink(missing_ok=True)  # written last: it marks the copy as whole
        for name, table in tables.items():
            with replacing(folder / f"{name}.parquet") as partial:
                pq.write_table(table, partial, compression="zstd")
        facts = {name: getattr(self, name) for name in ("class_weights", "report", "pool_key", "fingerprint")}
        write_json(folder / "corpus.json", {"format_version": FORMAT_VERSION, "splits": list(self.splits), **facts})

    @classmethod
    def load(cls, folder: Path) -> "Corpus":
        if not (path := folder / "corpus.json").is_file():
            raise InputError(f"{folder} holds no saved corpus: {path.name} is missing")
        facts = read_json(path)
        if facts.get("format_version") != 1:  # which is version 2 with one source
            check_format(path, facts.get("format_version"), FORMAT_VERSION)
        snippets, parsed = (read_table(folder / f"{name}.parquet") for name in ("snippets", "parsed"))
        splits = {}
        for name in facts["splits"]:
            members, pairs = (read_table(folder / f"{name}-{kind}.parquet") for kind in ("snippets", "pairs"))
            columns = [column.to_numpy().astype(np.int32) for column in (members["snippet"], *pairs.columns)]
            splits[name] = Split(columns[0], np.column_stack(columns[1:]))
        weights = facts["class_weights"] and tuple(facts["class_weights"])
        keys = facts["pool_key"], facts["fingerprint"]
        groups = _number_problems(snippets, facts["report"].get("sources", [facts["report"]]))
        return cls(snippets, parsed, groups, splits, weights, facts["report"], *keys)


def load_corpus(
    config: Config, *, for_training: bool = True, inherited: Mapping[str, np.ndarray] | None = None
) -> Corpus:
    """The data of `config`, through the cache. With `for_training=False`, data with no splits is all test.

    `inherited` has the `seen_keys` of the run that training starts from. What that run learned leaves validation.
    """
    datasets = [load_dataset(one, for_training) for one in config.sources]
    if for_training:
        datasets = leakage.keep_apart(datasets, inherited or {})
    have_problems = [dataset.groups[0] >= 0 for dataset in datasets]
    from_problems = config.objective == "contrastive" and all(have_problems)
    if config.objective == "contrastive" and any(have_problems) and not from_problems:
        say(
            f"{datasets[have_problems.index(False)].config.dataset_name} has no problems, so all training is from pairs"
        )

    pieces: dict[str, list[Split]] = {}
    reports, start = [], 0
    for dataset in datasets:
        described = {}
        for name, part in dataset.splits.items():
            split = _sample(name, dataset, from_problems)
            described[name] = describe_split(part, split.snippets, split.pairs, dataset.groups)
            pieces.setdefault(name, []).append(split.shifted(start))
        keys = {"pool_key": dataset.pool_key, "fingerprint": dataset.fingerprint} if len(datasets) > 1 else {}
        reports.append({"data": dataset.report["data"], "splits": described, **dataset.report, **keys})
        start += len(dataset.snippets)
        say(summary(reports[-1]))
    splits = {
        name: Split(np.concatenate([each.snippets for each in some]), np.concatenate([each.pairs for each in some]))
        for name, some in pieces.items()
    }

    weighting = decide_class_weights(splits["train"].pairs if "train" in splits else np.empty((0, 3), int), config)
    weights = weighting["weights"] and tuple(weighting["weights"])
    first, *others = datasets
    snippets, parsed, report = first.snippets, first.parsed, reports[0]
    pool_key, fingerprint = first.pool_key, first.fingerprint
    if others:
        snippets = pa.concat_tables(dataset.snippets for dataset in datasets)
        parsed = in_one_piece(pa.concat_tables(dataset.parsed for dataset in datasets))
        report = totals(reports) | {"sources": reports}
        pool_key, fingerprint = (digest([each[key] for each in reports]) for key in ("pool_key", "fingerprint"))
    report, groups = report | {"class_weighting": weighting}, _number_problems(snippets, reports)
    corpus = Corpus(
        snippets, parsed, groups, splits, weights, report, pool_key, fingerprint, [each.sketches for each in datasets]
    )
    if for_training or not others:
        leakage.gate(corpus, problems=for_training)
    return corpus


def _number_problems(snippets: pa.Table, source_reports: list[dict[str, Any]]) -> np.ndarray:
    groups, start = np.full(len(snippets), -1, np.int32), 0
    for report in [] if snippets["group"].null_count else source_reports:
        end = start + report["data"]["snippets"]
        groups[start:end] = number_groups(snippets[start:end]) + groups.max() + 1
        start = end
    return groups


def _sample(name: str, dataset: Dataset, from_problems: bool) -> Split:
    part, groups, config = dataset.splits[name], dataset.groups, dataset.config
    limit = (config.max_train_samples, config.max_eval_samples, config.max_test_samples)[SPLITS.index(name)]
    balance = config.balance_subsamples
    learns_from_problems = name == "train" and from_problems
    if learns_from_problems and limit is None:
        return Split(part.snippets, np.empty((0, 3), np.int32))
    if name == "train" and part.pairs is None and limit is None:
        limit = DRAWN_TRAIN_PAIRS
    if dataset.report["data"]["benchmark"] and part.pairs is not None and name != "train":
        # The published test pairs stay whole, and the threshold for them is chosen at their share of clones.
        limit, balance = None if name == "test" else limit, False
    pairs = sample_pairs(part, groups, limit, balance, np.random.default_rng([config.data_seed, SPLITS.index(name)]))
    if not missing_class(part, groups):
        check_classes({name: Part(part.snippets, pairs)}, (name,), groups, config, f" in a sample of {limit}")
    is_limited = name == "train" and config.max_train_samples and config.objective != "pair" and groups[0] >= 0
    return Split(np.unique(pairs[:, :2]) if is_limited else part.snippets, pairs)
