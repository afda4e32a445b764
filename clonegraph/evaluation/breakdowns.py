"""Where a system does well and badly: by problem, length, pair of languages, and the user's own columns."""

import itertools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from clonegraph.data.readers import read_column
from clonegraph.errors import InputError
from clonegraph.evaluation.assessment import Assessment, Figures
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.measures import measure, tally
from clonegraph.evaluation.systems import System
from clonegraph.features.export_folder import is_export

LENGTH_EDGES = (0, 64, 128, 256, 512, 1024)
MOST_VALUES = 100


@dataclass(frozen=True)
class Subset:
    """What has one value in a column of the data."""

    value: str
    pairs: np.ndarray  # indices into the evaluation set's listed pairs
    snippets: np.ndarray  # positions; none when the column describes pairs


def subsets_by(column: str, eval_set: EvaluationSet) -> list[Subset]:
    """The commonest values first. A column of snippets puts a pair under the value of each of its sides."""
    if column in ("language", "group") and not eval_set.table[column].null_count:
        rows, values = eval_set.snippets[:, None], eval_set.table[column].combine_chunks()
    elif is_export(eval_set.config.dataset_name):
        raise InputError(f"an export does not keep the column {column!r}; evaluate the data that it was made from")
    else:
        rows, values = read_column(eval_set.config, column)
    position = np.full(len(eval_set.corpus.snippets), -1)
    position[eval_set.snippets] = np.arange(len(eval_set))
    here = np.flatnonzero((position[rows] >= 0).all(axis=1))
    rows, encoded = position[rows[here]], values.take(here).cast(pa.string()).dictionary_encode()
    value_of_row, ends = encoded.indices.to_numpy(), eval_set.listed[:, :2]

    subsets = []
    for value in np.argsort(-np.bincount(value_of_row), kind="stable")[:MOST_VALUES]:
        members = rows[value_of_row == value]
        if rows.shape[1] == 1:
            chosen, snippets = np.isin(ends, members).any(axis=1), np.unique(members)
        else:
            chosen, snippets = np.isin(ends @ [len(eval_set), 1], members @ [len(eval_set), 1]), np.empty(0, int)
        subsets.append(Subset(encoded.dictionary[value].as_py(), np.flatnonzero(chosen), snippets))
    return subsets


def breakdowns(assessment: Assessment, eval_set: EvaluationSet, columns: dict[str, list[Subset]]) -> Figures:
    return {
        "by_problem": _by_problem(assessment, eval_set),
        "by_length": _by_length(assessment.system, eval_set),
        "by_language_pair": _by_language_pair(assessment, eval_set),
        "by_column": {name: _by_value(assessment, eval_set, subsets) for name, subsets in columns.items()},
    }


def _by_value(assessment: Assessment, eval_set: EvaluationSet, subsets: list[Subset]) -> list[Figures]:
    return [
        {
            "value": each.value,
            **_measures(assessment.listed_scores[each.pairs], eval_set.listed[each.pairs, 2], assessment.system.cut),
            "map_at_r": _mean(assessment.sweep.precisions[each.snippets]) if assessment.sweep else np.nan,
        }
        for each in subsets
    ]


def _by_problem(assessment: Assessment, eval_set: EvaluationSet) -> list[Figures]:
    """Worst MAP@R first."""
    if not assessment.sweep:
        return []
    _, example, problem, sizes = np.unique(eval_set.groups, return_index=True, return_inverse=True, return_counts=True)
    names = eval_set.table["group"].take(example).to_pylist()
    ends, is_clone = problem[eval_set.pairs[:, :2]], eval_set.pairs[:, 2] == 1
    verdicts = assessment.system.verdicts(assessment.system.scores)

    def means(problems: np.ndarray, values: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        with np.errstate(invalid="ignore"):
            return np.divide(*(np.bincount(problems[known], each, len(names)) for each in (values[known], None)))

    recall, false_positive_rate = (
        means(ends[rows].ravel(), verdicts[rows].repeat(2)) for rows in (is_clone, ~is_clone)
    )
    map_at_r = means(problem, assessment.sweep.precisions)

    mistaken = ends[~is_clone & (verdicts == 1)]
    confusions, times = np.unique(np.vstack([mistaken, mistaken[:, ::-1]]), axis=0, return_counts=True)
    confused_with = {one: names[other] for one, other in confusions[times.argsort(kind="stable")]}  # the last stays
    return [
        {
            "problem": names[index],
            "snippets": int(sizes[index]),
            "map_at_r": float(map_at_r[index]),
            "recall": float(recall[index]),
            "false_positive_rate": float(false_positive_rate[index]),
            "most_confused_with": confused_with.get(index),
        }
        for index in map_at_r.argsort(kind="stable")
    ]


def _by_length(system: System, eval_set: EvaluationSet) -> list[Figures]:
    """A pair is as long as its longer snippet, in source tokens."""
    band = np.digitize(eval_set.lengths[eval_set.pairs[:, :2]].max(axis=1), LENGTH_EDGES) - 1
    names = [*(f"{low}-{high - 1}" for low, high in itertools.pairwise(LENGTH_EDGES)), f"{LENGTH_EDGES[-1]}+"]
    return [{"tokens": names[index], **_of_sample(system, eval_set, band == index)} for index in np.unique(band)]


def _by_language_pair(assessment: Assessment, eval_set: EvaluationSet) -> list[Figures]:
    """MAP@R has a direction: the first language's snippets are the queries, the second's the candidates."""
    names, language = np.unique(eval_set.languages, return_inverse=True)
    ends = np.sort(language[eval_set.pairs[:, :2]], axis=1)

    def map_at_r(queries: int, candidates: int) -> float:
        if not assessment.sweep:
            return np.nan
        precisions = assessment.sweep.precisions_among.get(names[candidates], assessment.sweep.precisions)
        return _mean(precisions[language == queries])

    return [
        {
            "languages": [str(names[first]), str(names[second])],
            **_of_sample(assessment.system, eval_set, (ends == (first, second)).all(axis=1)),
            "map_at_r": map_at_r(first, second),
            "map_at_r_reversed": map_at_r(second, first),
        }
        for first, second in itertools.combinations_with_replacement(range(len(names)), 2)
    ]


def _of_sample(system: System, eval_set: EvaluationSet, chosen: np.ndarray) -> Figures:
    return _measures(system.scores[chosen], eval_set.pairs[chosen, 2], system.cut)


def _measures(scores: np.ndarray, labels: np.ndarray, cut: float) -> Figures:
    measures = measure(tally(scores, labels, cut))
    figures = {name: float(measures[name]) for name in ("precision", "recall", "f1", "false_positive_rate", "roc_auc")}
    return {"pairs": len(labels), "clones": int(labels.sum()), **figures}


def _mean(precisions: np.ndarray) -> float:
    answerable = precisions[np.isfinite(precisions)]
    return float(answerable.mean()) if len(answerable) else np.nan
