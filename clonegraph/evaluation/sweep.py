"""One pass over every pair of a split's snippets, a block of rows at a time, for all that needs the whole matrix."""

from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from clonegraph.data.pool import Part
from clonegraph.data.sampling import sample_pairs
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.measures import Tally
from clonegraph.evaluation.systems import System
from clonegraph.metrics import ranked_precisions, row_blocks

LEVELS = 1 << 16
SAMPLED_NON_CLONES, SAMPLED_CLONES = 200_000, 20_000  # about how many are kept for the bootstrap


@dataclass(frozen=True)
class Sweep:
    tally: Tally  # of every pair, on LEVELS even steps with the threshold on an edge
    pairs: np.ndarray  # [sampled, 3], the same for every system
    scores: np.ndarray  # [sampled]
    precisions: np.ndarray  # [snippets], average precision at R
    precisions_among: dict[str, np.ndarray]  # the same with one language's snippets as candidates, for mixed data


def sweep(system: System, trial: EvaluationSet) -> Sweep:
    groups, count = trial.groups, len(trial)
    # The levels span twice the range of the sample; a score beyond that joins the first or the last.
    step = max(float(np.abs(system.scores - system.cut).max()), 1e-6) * 4 / LEVELS
    languages = np.unique(trial.languages)
    members = {str(name): np.flatnonzero(trial.languages == name) for name in languages if len(languages) > 1}
    pairs = _sample_pairs(groups, trial.seed)

    counts = np.zeros(2 * LEVELS, np.int64)
    scores = np.empty(len(pairs), np.float32)
    precisions = np.empty(count)
    among = {name: np.empty(count) for name in members}
    for rows in tqdm(list(row_blocks(count, count)), f"All pairs, {system.name}", delay=5, leave=False):
        block = system.rows(rows)  # [rows, snippets]
        queries = np.arange(rows.start, rows.stop)
        wrong = groups[rows, None] != groups
        right = ~wrong
        right[queries - rows.start, queries] = False

        precisions[rows] = ranked_precisions(block, right, wrong)
        for name, columns in members.items():
            among[name][rows] = ranked_precisions(*(part.take(columns, axis=1) for part in (block, right, wrong)))

        later = queries[:, None] < np.arange(count)  # each pair once
        steps = np.floor((block[later] - np.float32(system.cut)) / np.float32(step)).clip(-LEVELS // 2, LEVELS // 2 - 1)
        counts += np.bincount(LEVELS // 2 - 1 - steps.astype(np.intp) + LEVELS * right[later], minlength=2 * LEVELS)

        here = slice(*np.searchsorted(pairs[:, 0], [rows.start, rows.stop]))
        scores[here] = block[pairs[here, 0] - rows.start, pairs[here, 1]]
    return Sweep(Tally(counts.reshape(2, LEVELS), LEVELS // 2), pairs, scores, precisions, among)


def _sample_pairs(groups: np.ndarray, seed: int) -> np.ndarray:
    """A uniform sample of each class (all of a small one), sorted by the left snippet."""
    everything, random = Part(np.arange(len(groups))), np.random.default_rng(seed)
    natural = sample_pairs(everything, groups, SAMPLED_NON_CLONES, False, random)
    balanced = sample_pairs(everything, groups, 2 * SAMPLED_CLONES, True, random)
    pairs = np.concatenate([natural[natural[:, 2] == 0], balanced[balanced[:, 2] == 1]]).astype(np.int64)
    return pairs[np.argsort(pairs[:, 0], kind="stable")]
