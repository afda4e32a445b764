"""The files of an evaluation: where they go, metrics.json, every pair's score, and CodeXGLUE's predictions."""

import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph.evaluation.assessment import Assessment, Figures
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.systems import Model
from clonegraph.metrics import row_blocks
from clonegraph.runs import Run
from clonegraph.storage import read_json, replacing, write_json, write_text


def default_folder(name: str | None, run_folder: Path) -> Path:
    """The run's own folder, unless the run came from the Hub: that folder belongs to the download cache."""
    return run_folder if _is_local(name) else Path("runs", _slug(str(name)))


def run_names(given: dict[str, str | None], runs: dict[str, Run]) -> dict[str, str]:
    """A short, distinct name for each run's column."""
    names = {
        role: run.folder.resolve().name if _is_local(given[role]) else str(given[role]) for role, run in runs.items()
    }
    return names if len(set(names.values())) == len(names) else {role: f"{names[role]} ({role})" for role in names}


def prepare(folder: Path, trial: EvaluationSet) -> tuple[Path, Path]:
    """The metrics file and the folder for the rest. metrics.json is for the run's own data and pairs alone."""
    tag = f"-{_slug(Path(trial.corpus.report['data']['name']).stem)}-{trial.variant[:8]}" if trial.variant else ""
    details = folder / "evaluation" / f"{trial.split}{tag}"
    details.mkdir(parents=True, exist_ok=True)
    return folder / f"metrics{tag}.json", details


def write_metrics(path: Path, split: str, figures: Figures) -> None:
    """Replace this split's entry and keep the others."""
    entries = read_json(path) if path.exists() else {}
    write_json(path, entries | {split: _with_nulls(figures)})


def write_scores(path: Path, trial: EvaluationSet, model: Model, assessments: dict[str, Assessment]) -> None:
    similarity = assessments["run"].listed_scores
    columns = {
        "id1": trial.table["id"].take(trial.listed[:, 0]),
        "id2": trial.table["id"].take(trial.listed[:, 1]),
        "label": trial.listed[:, 2].astype(np.int8),
        "score": model.probability(similarity),
        "clone": (similarity >= model.cut).astype(np.int8),
        "similarity": similarity,
    }
    others = {f"{role}_similarity": each.listed_scores for role, each in assessments.items() if role != "run"}
    with replacing(path) as partial:
        pq.write_table(pa.table(columns | others), partial, compression="zstd")


def write_predictions(folder: Path, trial: EvaluationSet, assessment: Assessment) -> Path:
    """Predictions as CodeXGLUE's evaluators read them: a ranking per query for POJ-104, else a verdict per pair."""
    ids, system = np.array(trial.table["id"].to_pylist(), object), assessment.system
    if not trial.has_problems:
        rows = zip(
            ids[trial.listed[:, 0]], ids[trial.listed[:, 1]], assessment.listed_scores >= system.cut, strict=True
        )
        write_text(folder / "predictions.txt", "".join(f"{a}\t{b}\t{int(clone)}\n" for a, b, clone in rows))
        return folder / "predictions.txt"
    with replacing(folder / "predictions.jsonl") as partial, partial.open("w", encoding="utf-8") as file:
        for block in row_blocks(len(trial), len(trial)):
            for query, scores in enumerate(system.rows(block), block.start):
                answers = ids[_nearest(scores, query, trial.groups == trial.groups[query])]
                print(json.dumps({"index": ids[query], "answers": answers.tolist()}), file=file)
    return folder / "predictions.jsonl"


def _nearest(scores: np.ndarray, query: int, is_right: np.ndarray) -> np.ndarray:
    """Exactly R answers, as the evaluator demands. Ties fall as in our MAP@R, so that the two figures agree."""
    wanted = np.count_nonzero(is_right) - 1
    scores[query] = -np.inf
    near = np.flatnonzero(scores >= np.partition(scores, -wanted - 1)[-wanted - 1])
    return near[np.lexsort((is_right[near], -scores[near]))[:wanted]]


def _is_local(name: str | None) -> bool:
    return name is None or Path(name).expanduser().exists()


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60]


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nulls(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
