"""Train the lexical model. It is linear, so it takes seconds, and its errors are not the encoder's.

It has its own loss and batches, so that a change to the encoder's objective leaves it as it is.
"""

from itertools import chain, islice

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from clonegraph.features import ragged
from clonegraph.features.terms import BLOCK, TERMS, find_terms
from clonegraph.model.lexical import HubnessPenalty, LexicalModel, TermTable
from clonegraph.model.whitening import Whitening
from clonegraph.source.parsed_columns import UNUSED
from clonegraph.training.schedule import rise_and_fall
from clonegraph.training.training_set import RENAMED_SHARE, Examples, TrainingSet

# For one source. More terms or more steps fit the training problems better, and new ones worse.
MOST_TERMS, MOST_STEPS, FEWEST_STEPS, EPOCHS = 1 << 15, 400, 40, 8
BATCH_SIZE, SOLUTIONS, TEMPERATURE, DROPOUT, RENAME_PROBABILITY = 512, 4, 0.1, 0.25, 0.25
INITIAL_DEVIATION, LEARNING_RATE, WARMUP = 0.01, 2e-3, 0.05
EPSILON = 1e-4  # large, so that Adam moves rare terms less than common ones
WHITENING_STEPS = 40


def train_lexical_model(training: TrainingSet) -> LexicalModel:
    config = training.config
    rng, sources = np.random.default_rng(config.seed), len(config.sources)
    if training.has_problems:
        stream, epoch = training.problem_batches(rng, BATCH_SIZE, SOLUTIONS), len(training.snippets)
    else:
        stream, epoch = training.pair_batches(rng, BATCH_SIZE), 2 * len(training.pairs)
    first = next(stream)
    steps = int(np.clip(EPOCHS * epoch / len(first.snippets), FEWEST_STEPS, MOST_STEPS * sources))
    batches = [first, *islice(stream, steps - 1)]
    snippets = np.unique(np.concatenate([batch.snippets for batch in batches]))
    parsed = training.data.parsed.select(["tokens", "variables", UNUSED]).take(snippets)
    table = _first_table(parsed, int(MOST_TERMS * sources**0.5), config.lexical_size, config.seed)
    renamed = (training.renamer(parsed.slice(at, BLOCK), rng, RENAMED_SHARE) for at in range(0, len(parsed), BLOCK))
    blocks = (table.look_up(*block) for each in chain([parsed], renamed) for block in find_terms(each))
    rows, counts = map(np.concatenate, zip(*blocks, strict=True))  # each snippet as it is, then each with new names
    begins = ragged.offsets(counts)

    def embed(chosen: np.ndarray, dropout: float) -> Tensor:
        is_renamed = rng.random(len(chosen)) < RENAME_PROBABILITY
        places = np.searchsorted(snippets, chosen) + len(snippets) * is_renamed
        found = rows[ragged.ranges(begins[places], counts[places])]
        return table.add_up(*ragged.keep(found, counts[places], rng.random(len(found), np.float32) >= dropout))

    optimizer = torch.optim.Adam([table.vectors.requires_grad_()], eps=EPSILON, fused=True)
    for step, batch in enumerate(batches):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * rise_and_fall((step + 0.5) / steps, WARMUP)
        _loss(embed(batch.snippets, DROPOUT), batch).backward()
        optimizer.step()
        optimizer.zero_grad()
    table.vectors.requires_grad_(False).copy_(table.vectors.half())  # as it is stored

    vectors = torch.cat([embed(batch.snippets, 0.0) for batch in batches[: WHITENING_STEPS * sources]])
    classes = np.concatenate([batch.classes for batch in batches[: WHITENING_STEPS * sources]])
    languages = training.data.languages(
        np.concatenate([batch.snippets for batch in batches[: WHITENING_STEPS * sources]])
    )
    whitening = Whitening.fit(vectors, torch.from_numpy(classes), languages)
    return LexicalModel(table, whitening, HubnessPenalty.fit(whitening(vectors, languages)))


def _loss(vectors: Tensor, batch: Examples) -> Tensor:
    """Each snippet should find its clones in the batch; of labelled pairs, the clones should pass a cosine of 0.5."""
    if batch.labels is not None:
        left, right = vectors.chunk(2)
        log_odds = (F.cosine_similarity(left, right) - 0.5) / TEMPERATURE
        return F.binary_cross_entropy_with_logits(log_odds, torch.from_numpy(batch.labels).float())
    unit, clones = F.normalize(vectors), torch.from_numpy(batch.classes[:, None] == batch.classes).fill_diagonal_(False)
    return F.cross_entropy((unit @ unit.T / TEMPERATURE).fill_diagonal_(-1e4), clones / clones.sum(1, keepdim=True))


def _first_table(parsed: pa.Table, most_terms: int, size: int, seed: int) -> TermTable:
    """Random vectors for the terms that the most snippets have."""
    holders = np.zeros(TERMS, np.int64)
    for terms, _ in find_terms(parsed):
        np.add.at(holders, terms, 1)
    seen = np.flatnonzero(holders)
    common = seen[np.argsort(-holders[seen], kind="stable")[:most_terms]].astype(np.int32)
    vectors = torch.randn(len(common), size, generator=torch.Generator().manual_seed(seed))
    return TermTable(common, vectors * INITIAL_DEVIATION)
