"""The corpus: a data set read, parsed, split, sampled and checked for leaks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data import leakage
from clonegraph.data.arrow import map_arrow, write_arrow
from clonegraph.data.data_report import describe_parsing, describe_split, summary
from clonegraph.data.near_duplicates import find_near_duplicates
from clonegraph.data.pool import Part, Pool, number_groups
from clonegraph.data.readers import read_pool
from clonegraph.data.sampling import decide_class_weights, sample_pairs
from clonegraph.data.sources import content_key, find_source
from clonegraph.data.splits import SPLITS, make_splits, missing_class
from clonegraph.data.tables import read_table
from clonegraph.errors import InputError
from clonegraph.source.languages import grammar_versions
from clonegraph.source.parsing import analyse_all
from clonegraph.storage import cached, check_format, code_version, digest, read_json, replacing, write_json

FORMAT_VERSION = 1
DRAWN_TRAIN_PAIRS = 500_000  # from a snippet table, when max_train_samples sets no number
LANGUAGE_SAMPLE = 100
PAIR_COLUMNS = ("left", "right", "label")


@dataclass(frozen=True)
class Split:
    snippets: np.ndarray
    """Sorted pool indices."""
    pairs: np.ndarray
    """[n, 3] int32 left, right, label. Empty for train when the contrastive objective learns from problems."""


@dataclass(frozen=True)
class Corpus:
    snippets: pa.Table
    """The pool: id, code, language, and group (null when the data has no problems)."""
    parsed: pa.Table
    """`analyse_all` of the pool. It is made from code and language alone, and is all that a model is given."""
    groups: np.ndarray
    """Each snippet's problem as an int32, or -1."""
    splits: dict[str, Split]
    class_weights: tuple[float, float] | None
    """For non-clones and clones."""
    report: dict[str, Any]
    pool_key: str
    """Identifies `parsed`: the code, its languages, the grammars and the parser."""
    fingerprint: str
    """Identifies the pool and what each split holds, however many of its pairs are sampled."""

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
        check_format(path, facts.get("format_version"), FORMAT_VERSION)
        snippets, parsed = (read_table(folder / f"{name}.parquet") for name in ("snippets", "parsed"))
        splits = {}
        for name in facts["splits"]:
            members, pairs = (read_table(folder / f"{name}-{kind}.parquet") for kind in ("snippets", "pairs"))
            columns = [column.to_numpy().astype(np.int32) for column in (members["snippet"], *pairs.columns)]
            splits[name] = Split(columns[0], np.column_stack(columns[1:]))
        weights = facts["class_weights"] and tuple(facts["class_weights"])
        keys = facts["pool_key"], facts["fingerprint"]
        return cls(snippets, parsed, number_groups(snippets), splits, weights, facts["report"], *keys)


def load_corpus(config: Config, *, for_training: bool = True) -> Corpus:
    """The data of `config`, through the cache. With `for_training=False`, data with no splits is all test."""
    cache_dir = Path(config.cache_dir).expanduser()
    pool, data = _load_pool(config, cache_dir)
    groups = number_groups(pool.snippets)

    # Whatever can be refused without parsing is refused first.
    parts = make_splits(pool, groups, config, for_training)
    if for_training:
        leakage.check_problems(parts, pool.snippets, groups)
    needed = SPLITS if for_training else ("test",)
    _check_classes(parts, needed, groups, config)
    data["rows_dropped"] = data["rows_dropped"] | _rows_lost(pool, parts)

    pool_key = digest(data.pop("code_key"), grammar_versions(), code_version("source"))
    parsed, parsing = _load_parsed(pool, pool_key, config, cache_dir)
    parts, removed = leakage.remove_copies(parts, pool.snippets, parsed, keep_test_whole=pool.benchmark)
    _check_classes(parts, needed, groups, config, " once copies of another split's code are removed (see --num_folds)")
    fingerprint = digest(data.pop("snippets_key"), {name: _part_digest(part) for name, part in parts.items()})

    def save_near_duplicates(folder: Path) -> None:
        write_json(folder / "report.json", find_near_duplicates(parts, pool.snippets, parsed))

    near = cached(cache_dir, "near", digest(pool_key, fingerprint, code_version("data")), save_near_duplicates)
    splits = {name: _sample(name, part, groups, pool.benchmark, config) for name, part in parts.items()}
    weighting = decide_class_weights(splits["train"].pairs if "train" in splits else np.empty((0, 3), int), config)
    report = {
        "data": data,
        "splits": {name: describe_split(parts[name], s.snippets, s.pairs, groups) for name, s in splits.items()},
        "leakage": {"removed": removed, "near_duplicates": read_json(near / "report.json")},
        "class_weighting": weighting,
        "parsing": parsing,
    }
    weights = weighting["weights"] and tuple(weighting["weights"])
    corpus = Corpus(pool.snippets, parsed, groups, splits, weights, report, pool_key, fingerprint)
    leakage.gate(corpus, problems=for_training)
    say(summary(report))
    return corpus


def _load_pool(config: Config, cache_dir: Path) -> tuple[Pool, dict[str, Any]]:
    source = find_source(config.dataset_name)
    content = content_key(source, cache_dir)

    def build(folder: Path) -> None:
        say(f"Reading {config.dataset_name}")
        pool = read_pool(source, config)
        if pool.language_assumed:
            _check_language(pool, config)
        pool.save(folder)
        code_key, other_key = (
            digest(pool.snippets.select(names).to_pydict()) for names in (["code", "language"], ["id", "group"])
        )
        write_json(folder / "keys.json", {"code_key": code_key, "snippets_key": digest(code_key, other_key)})

    settings = config.language, config.code_column, config.label_column, config.group_column
    folder = cached(cache_dir, "pool", digest(content, settings, code_version("data"), code_version("source")), build)
    pool = Pool.load(folder)
    return pool, {
        "name": config.dataset_name,
        "content": content,
        "benchmark": pool.benchmark,
        **pool.report,
        "files_ignored": len(source.ignored),
        "files_ignored_examples": source.ignored[: leakage.EXAMPLES],
        "snippets": len(pool.snippets),
        **read_json(folder / "keys.json"),
    }


def _load_parsed(pool: Pool, pool_key: str, config: Config, cache_dir: Path) -> tuple[pa.Table, dict[str, Any]]:
    def build(folder: Path) -> None:
        say(f"Parsing {len(pool.snippets):,} snippets")
        code, languages = (pool.snippets[name].to_pylist() for name in ("code", "language"))
        parsed = analyse_all(code, languages, workers=config.preprocessing_num_workers)
        write_arrow(folder / "parsed.arrow", parsed)

    parsed = map_arrow(cached(cache_dir, "parsed", pool_key, build) / "parsed.arrow")
    return parsed, describe_parsing(pool.snippets, parsed)


def _part_digest(part: Part) -> list[str]:
    arrays = [array for array in (part.snippets, part.pairs) if array is not None]
    return [xxhash.xxh3_128_hexdigest(np.ascontiguousarray(array, np.int32).ravel().data) for array in arrays]


def _check_language(pool: Pool, config: Config) -> None:
    """Code in another language than the assumed one would still train, on graphs that mean nothing."""
    sample = pool.snippets.take(np.unique(np.linspace(0, len(pool.snippets) - 1, LANGUAGE_SAMPLE).astype(int)))
    languages = sample["language"].to_pylist()
    problems = analyse_all(sample["code"].to_pylist(), languages, workers=1)["problem"].to_pylist()
    if (failed := problems.count("syntax_error")) * 2 > len(problems):
        raise InputError(
            f"{config.dataset_name} names no language, and {failed} of {len(problems)} sampled snippets "
            f"do not parse as {languages[0]}; give --language"
        )


def _check_classes(
    parts: dict[str, Part], names: tuple[str, ...], groups: np.ndarray, config: Config, when: str = ""
) -> None:
    for name in names:
        if missing := missing_class(parts[name], groups):
            raise InputError(
                f"{config.dataset_name}: the {name} split has no {missing}{when}; "
                "each split needs both clones and non-clones"
            )


def _rows_lost(pool: Pool, parts: dict[str, Part]) -> dict[str, int]:
    """Rows of the data that are in no split: its other splits, and pairs whose sides went to different ones."""
    used = np.concatenate([part.snippets for part in parts.values()])
    unused = sum(part.rows for part in pool.parts.values() if not np.isin(part.snippets, used).all())
    straddling = sum(part.rows for part in pool.parts.values()) - sum(part.rows for part in parts.values()) - unused
    return {cause: count for cause, count in (("unused_split", unused), ("straddling_splits", straddling)) if count}


def _sample(name: str, part: Part, groups: np.ndarray, benchmark: bool, config: Config) -> Split:
    limit = (config.max_train_samples, config.max_eval_samples, config.max_test_samples)[SPLITS.index(name)]
    balance = config.balance_subsamples
    learns_from_problems = name == "train" and config.objective == "contrastive" and groups[0] >= 0
    if learns_from_problems and limit is None:
        return Split(part.snippets, np.empty((0, 3), np.int32))
    if name == "train" and part.pairs is None and limit is None:
        limit = DRAWN_TRAIN_PAIRS
    if benchmark and part.pairs is not None and name != "train":
        # The published test pairs stay whole, and the threshold for them is chosen at their share of clones.
        limit, balance = None if name == "test" else limit, False
    pairs = sample_pairs(part, groups, limit, balance, np.random.default_rng([config.data_seed, SPLITS.index(name)]))
    if not missing_class(part, groups):
        _check_classes({name: Part(part.snippets, pairs)}, (name,), groups, config, f" in a sample of {limit}")
    return Split(np.unique(pairs[:, :2]) if learns_from_problems else part.snippets, pairs)
