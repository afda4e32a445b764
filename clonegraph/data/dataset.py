"""One data set by itself: read, parsed and dealt into splits, through the cache."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data import leakage
from clonegraph.data.arrow import map_arrow, write_arrow
from clonegraph.data.data_report import describe_parsing
from clonegraph.data.near_duplicates import find_near_duplicates
from clonegraph.data.pool import Part, Pool, number_groups
from clonegraph.data.readers import read_pool
from clonegraph.data.sketches import same_problems
from clonegraph.data.sources import content_key, find_source
from clonegraph.data.splits import SPLITS, make_splits, missing_class
from clonegraph.errors import InputError
from clonegraph.source.languages import grammar_versions
from clonegraph.source.parsing import analyse_all
from clonegraph.storage import cached, code_version, digest, read_json, write_json

LANGUAGE_SAMPLE = 100


@dataclass(frozen=True)
class Dataset:
    """The fields are those of a `Corpus`, but no pairs have been sampled yet."""

    config: Config
    snippets: pa.Table
    parsed: pa.Table
    groups: np.ndarray
    sketches: np.ndarray
    splits: dict[str, Part]
    report: dict[str, Any]
    pool_key: str
    fingerprint: str

    def without(self, split: str, snippets: np.ndarray, cause: str, why: str) -> "Dataset":
        """Take `snippets` out of a split, and report them under `cause`. `why` ends the message if too few are left."""
        if not len(snippets):
            return self
        keep = np.ones(len(self.groups), bool)
        keep[snippets] = False
        before, after = self.splits[split], self.splits[split].within(keep)
        if not missing_class(before, self.groups):
            check_classes({split: after}, (split,), self.groups, self.config, f" {why}")
        lost = snippets[~np.isin(self.groups[snippets], self.groups[after.snippets])]
        problems = self.snippets["group"].take(lost).drop_null().unique()
        entry = {
            "split": split,
            "cause": cause,
            "snippets": len(snippets),
            "rows": before.rows - after.rows,
            "problems": len(problems),
            "problem_examples": problems[: leakage.EXAMPLES].to_pylist(),
            "examples": self.snippets["id"].take(snippets[: leakage.EXAMPLES]).to_pylist(),
        }
        found = self.report["leakage"] | {"left_out": [*self.report["leakage"]["left_out"], entry]}
        return replace(self, splits=self.splits | {split: after}, report=self.report | {"leakage": found})


def load_dataset(config: Config, for_training: bool) -> Dataset:
    cache_dir = Path(config.cache_dir).expanduser()
    pool, data = _load_pool(config, cache_dir)
    groups = number_groups(pool.snippets)

    pool_key = digest(data.pop("code_key"), grammar_versions(), code_version("source"))
    snippets_key, notes = data.pop("snippets_key"), data.pop("notes")
    parse = cache(lambda: _load_parsed(pool, pool_key, config, cache_dir))

    def remembered(name: str, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        key = digest(pool_key, snippets_key, key, code_version("data"))
        return np.load(
            cached(cache_dir, name, key, lambda folder: np.save(folder / "array.npy", compute())) / "array.npy"
        )

    def infer(part: Part) -> np.ndarray:
        def compute() -> np.ndarray:
            from clonegraph.data.inferred_problems import infer_problems

            assert part.pairs is not None
            return infer_problems(part.pairs, parse()[0])

        return remembered("inferred", _part_digest(part), compute)

    # Whatever can be refused without parsing is refused first.
    parts, dealing = make_splits(pool, groups, config, for_training, infer)
    if for_training:
        leakage.check_problems(parts, pool.snippets, groups)
        check_classes(parts, SPLITS, groups, config)
    data["rows_dropped"] = data["rows_dropped"] | _rows_lost(pool, parts)

    parsed, parsing = parse()
    parts, removed = leakage.remove_copies(parts, pool.snippets, parsed, keep_test_whole=pool.benchmark)
    if for_training:
        check_classes(
            parts, SPLITS, groups, config, " once copies of another split's code are removed (see --num_folds)"
        )
    elif missing_class(parts["test"], groups) == "pairs":  # one class still gives recall or the false-positive rate
        raise InputError(f"{config.dataset_name}: the test split has no pairs")
    fingerprint = digest(snippets_key, {name: _part_digest(part) for name, part in parts.items()})

    def save_near_duplicates(folder: Path) -> None:
        write_json(folder / "report.json", find_near_duplicates(parts, pool.snippets, parsed))

    near = cached(cache_dir, "near", digest(pool_key, fingerprint, code_version("data")), save_near_duplicates)
    found = {"removed": removed, "left_out": [], "near_duplicates": read_json(near / "report.json")}
    report = {"data": data, "leakage": found, "parsing": parsing, "notes": notes + dealing}
    sketches = remembered("sketches", None, lambda: leakage.sketch(pool.snippets, parsed))
    dataset = Dataset(config, pool.snippets, parsed, groups, sketches, parts, report, pool_key, fingerprint)
    if for_training and len(sketches):
        dataset = leakage.without_returning_problems(
            dataset, remembered("same", None, lambda: same_problems(sketches, sketches))
        )
    return dataset


def _load_pool(config: Config, cache_dir: Path) -> tuple[Pool, dict[str, Any]]:
    source = find_source(config.dataset_name, config.dataset_config)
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

    settings = config.language, config.code_column, config.label_column, config.group_column, config.encoding
    folder = cached(cache_dir, "pool", digest(content, settings, code_version("data"), code_version("source")), build)
    pool = Pool.load(folder)
    ignored = source.ignored + pool.report.pop("unused")
    return pool, {
        "name": config.dataset_name,
        "revision": source.revision,
        "content": content,
        "benchmark": pool.benchmark,
        **pool.report,
        "files_ignored": len(ignored),
        "files_ignored_examples": ignored[: leakage.EXAMPLES],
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


def check_classes(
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
