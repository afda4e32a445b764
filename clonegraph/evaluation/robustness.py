"""How a run's figures move when code is rewritten without changing what it does."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from clonegraph.evaluation.assessment import Figures, figures_of
from clonegraph.evaluation.bootstrap import Bootstrap, Estimate
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.measures import tally
from clonegraph.evaluation.systems import Model
from clonegraph.metrics import ranked_precisions
from clonegraph.source import rewrite
from clonegraph.source.limits import LimitError

REWRITES: dict[str, Callable[[str, str, int], str]] = {
    "renamed": rewrite.rename_variables,
    "reformatted": rewrite.reformat,
    "commented": rewrite.add_comments,
}
# Encoding is the costly part: with a twelfth of the snippets, three rewrites add at most a quarter to it.
SAMPLED_SHARE, FEWEST_SAMPLED, MOST_SAMPLED = 1 / 12, 16, 400
MOST_PAIRS = 10_000
UNREAD_COLUMNS = ["starts", "ends", "copy_key", "renamed_key"]  # parsed columns that never reach a model


def under_rewrites(model: Model, trial: EvaluationSet, bootstrap: Bootstrap) -> Figures:
    """Rewrite a seeded sample of snippets, and score each against its partners as they were written."""
    random = np.random.default_rng(trial.seed)
    paired = np.unique(trial.pairs[:, :2])
    size = int(np.clip(SAMPLED_SHARE * len(trial), FEWEST_SAMPLED, MOST_SAMPLED))
    sample = np.sort(random.permutation(paired)[:size])
    pairs = np.where(np.isin(trial.pairs[:, :1], sample), trial.pairs, trial.pairs[:, [1, 0, 2]])
    pairs = random.permutation(pairs[np.isin(pairs[:, 0], sample)])[:MOST_PAIRS]  # the rewritten side is the left

    codes, languages = trial.table["code"].take(sample).to_pylist(), trial.languages[sample].tolist()
    original_forms = _forms(model.run.embedder.parse(codes, languages))
    scores, before = _measure(model, trial, bootstrap, sample, model.vectors[sample], pairs)
    figures = {}
    for name in REWRITES:
        new_codes = [_rewritten(name, code, languages[i], trial.seed + i) for i, code in enumerate(codes)]
        parsed = model.run.embedder.parse(new_codes, languages)
        changed = np.flatnonzero([old != new for old, new in zip(original_forms, _forms(parsed), strict=True)])
        new_scores, after = scores, before
        if len(changed):
            vectors = model.vectors[sample]
            vectors[changed] = model.run.embedder.embed(parsed.take(changed))
            new_scores, after = _measure(model, trial, bootstrap, sample, vectors, pairs)
        figures[name] = {
            "snippets": len(sample),
            "text_changed": sum(old != new for old, new in zip(codes, new_codes, strict=True)),
            "parse_changed": len(changed),
            "pairs": len(pairs),
            "verdicts_changed": int(np.count_nonzero((scores >= model.cut) != (new_scores >= model.cut))),
            "before": {measure: estimate.value for measure, estimate in before.items()},
            "change": figures_of({measure: after[measure] - before[measure] for measure in before}),
        }
    return figures


def _rewritten(name: str, code: str, language: str, seed: int) -> str:
    try:
        return REWRITES[name](code, language, seed)
    except LimitError:
        return code


def _forms(parsed: pa.Table) -> list[dict]:
    return parsed.drop_columns(UNREAD_COLUMNS).to_pylist()


def _measure(
    model: Model, trial: EvaluationSet, bootstrap: Bootstrap, sample: np.ndarray, vectors: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, dict[str, Estimate]]:
    """The pairs' scores, F1 and MAP@R when `vectors` stand in for the sampled snippets."""
    similarities = model.run.embedder.similarity.matrix(vectors, model.vectors)  # [sample, snippets]
    scores = similarities[np.searchsorted(sample, pairs[:, 0]), pairs[:, 1]]
    f1 = bootstrap.measures(tally(scores, pairs[:, 2], model.cut), pairs, scores, model.cut)["f1"]
    precisions = np.full(len(trial), np.nan)
    if trial.has_problems:
        wrong = trial.groups[sample, None] != trial.groups
        precisions[sample] = ranked_precisions(similarities, ~wrong & (sample[:, None] != np.arange(len(trial))), wrong)
    return scores, {"f1": f1, "map_at_r": bootstrap.mean(precisions)}
