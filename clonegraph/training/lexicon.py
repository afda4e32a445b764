"""Train the lexical model. It is linear, so it takes seconds, and its errors are not the encoder's."""

from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import torch

from clonegraph.features import ragged
from clonegraph.features.terms import BLOCK, TERMS, find_terms
from clonegraph.model.embedding_head import Crowding, Lexicon, Whitening
from clonegraph.model.lexical import TermTable
from clonegraph.training import losses
from clonegraph.training.samplers import TrainingSet
from clonegraph.training.schedule import rise_and_fall

# More terms or more steps fit the training problems better, and new ones worse.
MOST_TERMS, MOST_STEPS, FEWEST_STEPS, EPOCHS = 1 << 15, 400, 40, 8
BATCH_SIZE, TEMPERATURE, DROPOUT = 512, 0.1, 0.25
INITIAL_DEVIATION, LEARNING_RATE, WARMUP = 0.01, 2e-3, 0.05
EPSILON = 1e-4  # large, so that Adam moves rare terms less than common ones
WHITENING_STEPS = 40


def train_lexicon(training: TrainingSet) -> Lexicon:
    config = training.config
    dealer = TrainingSet(training.prepared, replace(config, batch_size=BATCH_SIZE))
    steps = int(np.clip(EPOCHS * dealer.steps_per_epoch, FEWEST_STEPS, MOST_STEPS))
    batches = list(islice(dealer, steps))
    snippets = np.unique(np.concatenate([batch.snippets for batch in batches]))
    parsed = training.prepared.parsed.select(["tokens", "variables"]).take(snippets)
    rng = np.random.default_rng(config.seed)
    table = _first_table(parsed, config.lexical_size, config.seed)
    renamed = (training.rename(parsed.slice(start, BLOCK), rng) for start in range(0, len(parsed), BLOCK))
    blocks = (table.look_up(*block) for each in chain([parsed], renamed) for block in find_terms(each))
    rows, counts = map(np.concatenate, zip(*blocks, strict=True))  # each snippet as it is, then each with new names
    begins = ragged.offsets(counts)

    def embed(chosen: np.ndarray, dropout: float) -> torch.Tensor:
        is_renamed = rng.random(len(chosen)) < config.rename_probability
        places = np.searchsorted(snippets, chosen) + len(snippets) * is_renamed
        found = rows[ragged.ranges(begins[places], counts[places])]
        return table.add_up(*ragged.keep(found, counts[places], rng.random(len(found), np.float32) >= dropout))

    class_weights = training.class_weights(table.vectors.device)
    optimizer = torch.optim.Adam([table.vectors.requires_grad_()], eps=EPSILON, fused=True)
    for step, batch in enumerate(batches):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * rise_and_fall((step + 0.5) / steps, WARMUP)
        losses.of_examples(embed(batch.snippets, DROPOUT), batch, TEMPERATURE, class_weights).backward()
        optimizer.step()
        optimizer.zero_grad()
    table.vectors.requires_grad_(False).copy_(table.vectors.half())  # as it is stored

    vectors = torch.cat([embed(batch.snippets, 0.0) for batch in batches[:WHITENING_STEPS]])
    classes = np.concatenate([batch.classes for batch in batches[:WHITENING_STEPS]])
    whitening = Whitening.fit(vectors, torch.from_numpy(classes))
    return Lexicon(table, whitening, Crowding.fit(whitening(vectors)))


def _first_table(parsed: pa.Table, size: int, seed: int) -> TermTable:
    """Random vectors for the terms that the most snippets have."""
    holders = np.zeros(TERMS, np.int64)
    for terms, _ in find_terms(parsed):
        np.add.at(holders, terms, 1)
    seen = np.flatnonzero(holders)
    common = seen[np.argsort(-holders[seen], kind="stable")[:MOST_TERMS]].astype(np.int32)
    vectors = torch.randn(len(common), size, generator=torch.Generator().manual_seed(seed))
    return TermTable(common, vectors * INITIAL_DEVIATION)
