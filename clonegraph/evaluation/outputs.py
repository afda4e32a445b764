"""The files of an evaluation: where they go, metrics.json, every pair's score, and CodeXGLUE's predictions."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph import runs
from clonegraph.config import Config
from clonegraph.data.sources import find_source
from clonegraph.errors import InputError
from clonegraph.evaluation.assessment import Assessment, Figures
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.systems import Model
from clonegraph.features.export_folder import is_export
from clonegraph.metrics import row_blocks
from clonegraph.runs import Run
from clonegraph.storage import check_output, read_json, replacing, write_json, write_text

METRICS_FILE = "metrics.json"


@dataclass(frozen=True)
class Destination:
    metrics: Path
    entry: str  # the key in that file
    report: Path
    scores: Path
    predictions: Path  # written for CodeXGLUE's layouts alone


def choose_folder(given: Path | None, name: str | None, models: Sequence[Run]) -> Path:
    """By default the run's own folder; but a download belongs to the cache, and a plain model's folder to its owner."""
    run = models[0]
    if given is None and run.is_trained and _is_local(name):
        return run.folder
    folder = given.expanduser() if given else runs.RUNS / _slug(_name(name, run))
    for each in models:
        if not each.is_trained and folder.resolve().is_relative_to(each.folder.resolve()):
            raise InputError(f"{folder} is within the model {each.folder}; name another --output_dir")
    if (folder / runs.CONFIG_FILE).exists() and not folder.samefile(run.folder):
        raise InputError(f"{folder} is another run's folder, and keeps that run's figures; name another --output_dir")
    return folder


def run_names(given: dict[str, str | None], models: dict[str, Run]) -> dict[str, str]:
    """A short, distinct name for each run's column."""
    names = {role: _name(given[role], run) for role, run in models.items()}
    return names if len(set(names.values())) == len(names) else {role: f"{names[role]} ({role})" for role in names}


def choose_destinations(folder: Path, run: Run, eval_sets: Sequence[EvaluationSet]) -> list[Destination]:
    """metrics.json is for the run's own data and pairs alone. A plain model's own data is the first that it meets."""
    own = ""
    if not run.is_trained:
        earlier = read_entries(folder / METRICS_FILE).values()
        variants = (each["data"]["variant"] for each in earlier if each.get("fingerprint") == run.fingerprint)
        own = next(variants, eval_sets[0].variant)
    destinations = []
    for eval_set in eval_sets:
        data, entry = _slug(Path(eval_set.corpus.report["data"]["name"]).stem), eval_set.split
        tag = "" if eval_set.variant == own else f"-{data}-{eval_set.variant[:8]}"
        if eval_set.source:  # two sources can both be called data.csv
            entry += f":{data}" + f"-{eval_set.source + 1}" * _has_namesake(data, run)
        details = folder / "evaluation" / f"{entry.replace(':', '-')}{tag}"
        predictions = details / ("predictions.jsonl" if eval_set.has_problems else "predictions.txt")
        files = details / "report.html", details / "scores.parquet", predictions
        destinations.append(Destination(folder / f"metrics{tag}.json", entry, *files))

    inputs = [path for each in eval_sets for path in _data_files(each.config)]
    for each in destinations:
        for path in (each.metrics, each.report, each.scores, each.predictions):
            check_output(path, inputs)
        read_entries(each.metrics)  # a damaged one could not be added to
    return destinations


def read_entries(path: Path) -> dict[str, Figures]:
    entries = read_json(path) if path.is_file() else {}
    if not isinstance(entries, dict) or not all(isinstance(each, dict) and "data" in each for each in entries.values()):
        raise InputError(f"{path} was not written by evaluate.py")
    return entries


def write_metrics(destination: Destination, figures: Figures) -> None:
    """Replace this entry and keep the others."""
    write_json(destination.metrics, read_entries(destination.metrics) | {destination.entry: _with_nulls(figures)})


def write_scores(path: Path, model: Model, assessments: dict[str, Assessment]) -> None:
    eval_set, similarity = model.eval_set, assessments["run"].listed_scores
    unknown = np.full(len(similarity), not model.has_threshold)
    columns = {
        "id1": eval_set.table["id"].take(eval_set.listed[:, 0]),
        "id2": eval_set.table["id"].take(eval_set.listed[:, 1]),
        "label": eval_set.listed[:, 2].astype(np.int8),
        "score": pa.array(model.probability(similarity), mask=unknown),
        "clone": pa.array((similarity >= model.cut).astype(np.int8), mask=unknown),
        "similarity": similarity,
    }
    others = {f"{role}_similarity": each.listed_scores for role, each in assessments.items() if role != "run"}
    with replacing(path) as partial:
        pq.write_table(pa.table(columns | others), partial, compression="zstd")


def write_predictions(path: Path, eval_set: EvaluationSet, assessment: Assessment) -> None:
    """Predictions as CodeXGLUE's evaluators read them: a ranking per query for POJ-104, else a verdict per pair."""
    ids, system = np.array(eval_set.table["id"].to_pylist(), object), assessment.system
    if not eval_set.has_problems:
        rows = zip(*ids[eval_set.listed[:, :2].T], assessment.listed_scores >= system.cut, strict=True)
        write_text(path, "".join(f"{a}\t{b}\t{int(clone)}\n" for a, b, clone in rows))
        return
    everything = np.arange(len(eval_set))
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        for block in row_blocks(len(eval_set), len(eval_set)):
            for query, scores in enumerate(system.matrix(everything[block], everything), block.start):
                answers = ids[_nearest(scores, query, eval_set.groups == eval_set.groups[query])]
                print(json.dumps({"index": ids[query], "answers": answers.tolist()}), file=file)


def _nearest(scores: np.ndarray, query: int, is_right: np.ndarray) -> np.ndarray:
    """Exactly R answers, as the evaluator demands. Ties fall as in our MAP@R, so that the two figures agree."""
    wanted = np.count_nonzero(is_right) - 1
    scores[query] = -np.inf
    near = np.flatnonzero(scores >= np.partition(scores, -wanted - 1)[-wanted - 1])
    return near[np.lexsort((is_right[near], -scores[near]))[:wanted]]


def _data_files(config: Config) -> list[Path]:
    if is_export(config.dataset_name) or not _is_local(config.dataset_name):
        return []
    return [file.path for file in find_source(config.dataset_name, config.dataset_config).files]


def _name(given: str | None, run: Run) -> str:
    name = run.folder.resolve().name if _is_local(given) else str(given)
    return name if run.is_trained else f"{name}, untrained"


def _has_namesake(data: str, run: Run) -> bool:
    return [_slug(Path(name).stem) for name in run.config.more_datasets].count(data) != 1


def _is_local(name: str | None) -> bool:
    return name is None or Path(name).expanduser().exists()


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:80]


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nulls(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
