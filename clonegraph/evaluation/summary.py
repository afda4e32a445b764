"""Evaluated runs as one table: a row for each system, with mean and spread over its seeds or folds."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from clonegraph import runs
from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.evaluation.evaluation_set import DEALING_SETTINGS
from clonegraph.evaluation.outputs import METRICS_FILE, read_entries
from clonegraph.evaluation.text_tables import SAMPLE_ROWS, Figures, headline_measures, is_known

# Runs that differ in these alone are repeats of one system.
INCIDENTAL = {"seed", "fold", "data_seed", "max_test_samples", "output_dir", "cache_dir", "device", "compile"}
INCIDENTAL |= {"resume", "checkpoint_minutes", "preprocessing_num_workers", "max_tokens_per_pass"}
MEASURES = [name for name in SAMPLE_ROWS if name != "threshold"]

Results = dict[tuple[Hashable, int | None], Figures]  # by test set and seed; what was not trained has no seed


@dataclass(frozen=True)
class Spread:
    mean: float
    deviation: float | None  # the sample standard deviation, given two or more values

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.mean(values), statistics.stdev(values) if len(values) > 1 else None)


@dataclass(frozen=True)
class Row:
    name: str
    runs: int
    figures: dict[str, Spread]  # by measure, without those that the system lacks
    differences: dict[str, Spread]  # this row minus the first


@dataclass(frozen=True)
class Summary:
    title: str
    dataset_name: str
    headline: list[str]  # the measures that come first, with their differences
    rows: list[Row]


@dataclass(frozen=True)
class Evaluation:
    path: Path
    figures: Figures

    @property
    def test_set(self) -> Hashable:
        data = self.figures["data"]
        return data["fingerprint"], data["snippets"], self.figures["pairs"], *data["overlapping_examples"]

    @property
    def deal(self) -> Hashable:
        """The same for all folds of one cross-validation."""
        data = self.figures["data"]
        return tuple(data.get(name) for name in ("content", *DEALING_SETTINGS))


def summarise(paths: Sequence[Path], split: str) -> list[Summary]:
    """A table for each data set that all of `paths`, which are folders or metrics files, were evaluated on."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--summarise takes each run once")
    entries = {path: _read(path, split) for path in paths}
    shared = [key for key in entries[paths[0]] if all(key in each for each in entries.values())]
    if not shared:
        raise InputError(f"these runs have no {split} figures on the same data")
    for key in sorted({key for each in entries.values() for key in each} - set(shared)):
        say(f"Not every run has figures for {key}, so it gets no table")
    return [_summary([Evaluation(path, entries[path][key]) for path in paths]) for key in shared]


def _read(path: Path, split: str) -> dict[str, Figures]:
    file = path if path.is_file() else path / METRICS_FILE
    entries = {key: each for key, each in read_entries(file).items() if key.partition(":")[0] == split}
    if not entries:
        raise InputError(f"{path} has no {split} figures; run evaluate.py --run {path} --split {split} first")
    for figures in entries.values():
        if "settings" not in figures and (file.parent / runs.RUN_FILE).exists():  # evaluated by version 0.1.0
            run = runs.Run.load(file.parent)
            figures["settings"] = settings = asdict(run.config)
            figures["data"] = settings | {"content": int(run.seen_keys()["source"][0])} | figures["data"]
    return entries


def _summary(evaluations: list[Evaluation]) -> Summary:
    test_sets, first = _check_same_data(evaluations), evaluations[0].figures
    systems = []
    for name, results, is_asked_for in _systems(evaluations):
        if {test_set for test_set, _ in results} == test_sets:
            systems.append((name, results))
        elif is_asked_for:
            raise InputError(f"{name} was not evaluated on all {len(test_sets)} folds, so its mean cannot be compared")
        else:
            say(f"{name} was not evaluated on all {len(test_sets)} folds, so it gets no row")

    rows: list[Row] = []
    for name, results in systems:
        known = [key for key in MEASURES if all(is_known(each.get(key)) for each in results.values())]
        figures = {key: Spread.of([each[key] for each in results.values()]) for key in known}
        shared = [key for key in known if rows and key in rows[0].figures]
        rows.append(Row(name, len(results), figures, {key: _difference(results, systems[0][1], key) for key in shared}))
    data, folds = first["data"], f", {len(test_sets)} folds" * (len(test_sets) > 1)
    title = (
        f"{data['dataset_name']}, {data['split']} split{folds}: mean ± standard deviation over runs, "
        "and the paired difference from the first row"
    )
    return Summary(title, data["dataset_name"], headline_measures(first), rows)


def _check_same_data(evaluations: list[Evaluation]) -> set[Hashable]:
    """The test sets: one, or one for each fold of a cross-validation."""
    first, by_fold = evaluations[0], dict[int | None, Evaluation]()
    for each in evaluations:
        data = each.figures["data"]
        is_fold = data.get("num_folds") and each.deal == first.deal
        other = by_fold.setdefault(data["fold"], each) if is_fold else first
        if each.test_set != other.test_set:
            raise InputError(
                f"{other.path} and {each.path} were evaluated on different data ({_data(other)}; {_data(each)}), so "
                "their figures cannot share a table. Use the same data, --data_seed and --max_test_samples for all."
            )
    return {each.test_set for each in evaluations}


def _data(evaluation: Evaluation) -> str:
    data, pairs = evaluation.figures["data"], evaluation.figures["pairs"]
    return f"{data['dataset_name']}, data_seed {data.get('data_seed')}, {data['snippets']:,} snippets, {pairs:,} pairs"


def _systems(evaluations: list[Evaluation]) -> Iterator[tuple[str, Results, bool]]:
    """Each row's name and results, and whether the command named it: models with their parts, then the baselines."""
    models = [(each, each.figures) for each in evaluations]
    models += [(each, each.figures["compared"]) for each in evaluations if "compared" in each.figures]
    trained = [_recipe(figures) for _, figures in models if figures.get("settings")]
    differing = [name for name in asdict(Config()) if len({repr(recipe.get(name)) for recipe in trained}) > 1]

    systems: defaultdict[tuple[str, str], Results] = defaultdict(dict)
    asked_for, met, repeats = set(), set(), Counter[Hashable]()
    for evaluation, figures in models:
        if (identity := (figures.get("fingerprint", id(figures)), evaluation.test_set)) in met:
            continue  # one model can be compared with many runs
        met.add(identity)
        name, seed = figures["name"], None
        if settings := figures.get("settings"):
            name = ", ".join(f"{key}={_recipe(figures)[key]}" for key in differing) or "trained"
            seed = settings["seed"]
        # Other weights from the same settings and seed mean that the code changed: that is another system.
        place = evaluation.test_set, seed
        repeats[name, place] += 1
        name += f" ({repeats[name, place]})" * (repeats[name, place] > 1)
        systems[name, ""][place] = figures
        asked_for |= {name} if figures is evaluation.figures else set()
        for part in figures.get("parts", {}).values():
            systems[name, f": {part['name']}"][place] = part
    for evaluation in evaluations:
        for baseline in filter(None, map(evaluation.figures.get, ("baseline", "word_baseline"))):
            systems[baseline["name"], ""][evaluation.test_set, None] = baseline
    return ((name + part, results, name in asked_for and not part) for (name, part), results in systems.items())


def _recipe(figures: Figures) -> dict[str, Any]:
    return {name: value for name, value in (asdict(Config()) | figures["settings"]).items() if name not in INCIDENTAL}


def _difference(ours: Results, first: Results, measure: str) -> Spread:
    """Runs are paired by fold and seed. Where some have no partner, there is the difference of the means alone."""
    pairs = [(a, b) for a in ours for b in first if a[0] == b[0] and (a[1] == b[1] or None in (a[1], b[1]))]
    if {a for a, _ in pairs} == set(ours) and {b for _, b in pairs} == set(first):
        return Spread.of([ours[a][measure] - first[b][measure] for a, b in pairs])
    means = [statistics.mean(each[measure] for each in results.values()) for results in (ours, first)]
    return Spread(means[0] - means[1], None)
