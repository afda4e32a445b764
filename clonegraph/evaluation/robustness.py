"""How a model's figures move when the variables on one side of a pair are renamed."""

import numpy as np

from clonegraph.evaluation.assessment import Figures, figures_of
from clonegraph.evaluation.bootstrap import Bootstrap, Estimate
from clonegraph.evaluation.measures import tally
from clonegraph.evaluation.systems import Model
from clonegraph.metrics import ranked_precisions
from clonegraph.source.renaming import Renamer

SAMPLED_SHARE, FEWEST_SAMPLED, MOST_SAMPLED = 1 / 12, 16, 400  # encoding them again is the costly part
MOST_PAIRS = 10_000


def under_renaming(model: Model, bootstrap: Bootstrap) -> Figures:
    """Rename a seeded sample of snippets, and score each against its partners as they were written."""
    eval_set, embedder = model.eval_set, model.run.embedder
    random = np.random.default_rng(eval_set.config.data_seed)
    size = int(np.clip(SAMPLED_SHARE * len(eval_set), FEWEST_SAMPLED, MOST_SAMPLED))
    sample = np.sort(random.permutation(np.unique(eval_set.pairs[:, :2]))[:size])
    pairs = np.where(np.isin(eval_set.pairs[:, :1], sample), eval_set.pairs, eval_set.pairs[:, [1, 0, 2]])
    pairs = random.permutation(pairs[np.isin(pairs[:, 0], sample)])[:MOST_PAIRS]  # the renamed side is the left

    parsed = embedder.parse(eval_set.table["code"].take(sample).to_pylist(), eval_set.languages[sample].tolist())
    renamed = Renamer(eval_set.corpus.parsed)(parsed, random)
    tokens = zip(parsed["tokens"].to_pylist(), renamed["tokens"].to_pylist(), strict=True)
    changed = np.flatnonzero([old != new for old, new in tokens])
    vectors = model.vectors[sample]
    verdicts, before = _measure(model, bootstrap, sample, vectors, pairs)
    if len(changed):
        vectors[changed] = embedder.embed(renamed.take(changed))
    new_verdicts, after = _measure(model, bootstrap, sample, vectors, pairs)
    return {
        "snippets": len(sample),
        "text_changed": len(changed),
        "pairs": len(pairs),
        "verdicts_changed": int(np.count_nonzero(verdicts != new_verdicts)) if model.has_threshold else None,
        "before": {measure: estimate.value for measure, estimate in before.items()},
        "change": figures_of({measure: after[measure] - before[measure] for measure in before}),
    }


def _measure(
    model: Model, bootstrap: Bootstrap, sample: np.ndarray, vectors: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, dict[str, Estimate]]:
    """The pairs' verdicts, F1 and MAP@R when `vectors` stand in for the sampled snippets."""
    eval_set = model.eval_set
    similarities = model.run.embedder.similarity.matrix(vectors, model.vectors)  # [sample, snippets]
    scores = similarities[np.searchsorted(sample, pairs[:, 0]), pairs[:, 1]]
    f1 = bootstrap.measures(tally(scores, pairs[:, 2], model.cut), pairs, scores, model.cut)["f1"]
    precisions = np.full(len(eval_set), np.nan)
    if (wrong := eval_set.groups[sample, None] != eval_set.groups).any():
        others = eval_set.is_distinct & (sample[:, None] != np.arange(len(eval_set)))
        precisions[sample] = ranked_precisions(similarities, others & ~wrong, others & wrong)
    precisions[~eval_set.is_distinct] = np.nan
    return model.verdicts(scores), {"f1": f1, "map_at_r": bootstrap.mean(precisions)}
