"""Train the lexical model. It is linear, so it takes seconds, and its errors are not the encoder's.

It has its own loss and batches, so that a change to the encoder's objective leaves it as it is.
"""

from itertools import chain, islice

import numpy as np
import pyarrow as pa
import torch
from scipy.sparse import csr_array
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
BATCH_SIZE, SOLUTIONS, TEMPERATURE, DROPOUT, RENAME_PROBABILITY = 512, 3, 0.1, 0.1, 0.25
INITIAL_DEVIATION, LEARNING_RATE, WARMUP, DECAY = 0.02, 5e-3, 0.05, 0.999
EPSILON = 1.5e-4  # large, so that rare terms move less than common ones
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
    terms = _common_terms(parsed, training.data.corpus.sources[snippets], int(MOST_TERMS * sources**0.5))
    random = torch.randn(len(terms), config.lexical_size, generator=torch.Generator().manual_seed(config.seed))
    table = TermTable(terms, random * INITIAL_DEVIATION)
    renamed = (training.renamer(parsed.slice(at, BLOCK), rng, RENAMED_SHARE) for at in range(0, len(parsed), BLOCK))
    blocks = (table.look_up(*block) for each in chain([parsed], renamed) for block in find_terms(each))
    rows, counts = map(np.concatenate, zip(*blocks, strict=True))  # each snippet as it is, then each with new names
    begins = ragged.offsets(counts)

    def bags(chosen: np.ndarray, dropout: float) -> tuple[np.ndarray, np.ndarray]:
        is_renamed = rng.random(len(chosen)) < RENAME_PROBABILITY
        places = np.searchsorted(snippets, chosen) + len(snippets) * is_renamed
        found = rows[ragged.ranges(begins[places], counts[places])]
        return ragged.keep(found, counts[places], rng.random(len(found), np.float32) >= dropout)

    squares = torch.zeros(len(terms))  # RMSProp, with one mean square for each term, so a step touches its own alone
    for step, batch in enumerate(batches):
        bag = bags(batch.snippets, DROPOUT)
        sums = table.add_up(*bag).requires_grad_()
        used, gradients = term_gradients(*bag, *torch.autograd.grad(_loss(sums, batch), sums))
        squares.mul_(DECAY).index_add_(0, used, gradients.norm(dim=1).square(), alpha=(1 - DECAY) / config.lexical_size)
        scales = (squares[used] / (1 - DECAY ** (step + 1))).sqrt() + EPSILON
        rate = LEARNING_RATE * rise_and_fall((step + 0.5) / steps, WARMUP)
        table.vectors.index_add_(0, used, gradients.mul_(-rate / scales[:, None]))
    table.vectors.copy_(table.vectors.half())  # as it is stored

    batches = batches[: WHITENING_STEPS * sources]
    vectors = torch.cat([table.add_up(*bags(batch.snippets, 0.0)) for batch in batches])
    classes = np.concatenate([batch.classes for batch in batches])
    languages = training.data.languages(np.concatenate([batch.snippets for batch in batches]))
    whitening = Whitening.fit(vectors, torch.from_numpy(classes), languages)
    return LexicalModel(table, whitening, HubnessPenalty.fit(whitening(vectors, languages)))


def term_gradients(rows: np.ndarray, counts: np.ndarray, of_sums: Tensor) -> tuple[Tensor, Tensor]:
    """The backward pass of `TermTable.add_up`, for the rows that it used. torch's own fills the whole table."""
    shape = len(counts), rows.max(initial=0) + 1
    holders = csr_array((np.ones(len(rows), bool), rows, ragged.offsets(counts)), shape).tocsc()
    used = np.flatnonzero(np.diff(holders.indptr))
    snippets, begins = torch.from_numpy(holders.indices), torch.from_numpy(holders.indptr[used])
    return torch.from_numpy(used), F.embedding_bag(snippets, of_sums, begins, mode="sum")


def _loss(vectors: Tensor, batch: Examples) -> Tensor:
    """Each snippet should find its clones in the batch; of labelled pairs, the clones should pass a cosine of 0.5."""
    if batch.labels is not None:
        left, right = vectors.chunk(2)
        log_odds = (F.cosine_similarity(left, right) - 0.5) / TEMPERATURE
        return F.binary_cross_entropy_with_logits(log_odds, torch.from_numpy(batch.labels).float())
    unit, clones = F.normalize(vectors), torch.from_numpy(batch.classes[:, None] == batch.classes).fill_diagonal_(False)
    return F.cross_entropy((unit @ unit.T / TEMPERATURE).fill_diagonal_(-1e4), clones / clones.sum(1, keepdim=True))


def _common_terms(parsed: pa.Table, sources: np.ndarray, most: int) -> np.ndarray:
    """Those that the largest share of snippets have, with every source counting the same."""
    shares, weights = np.zeros(TERMS), 1 / np.bincount(sources)[sources]
    for start, (terms, counts) in zip(range(0, len(parsed), BLOCK), find_terms(parsed), strict=True):
        np.add.at(shares, terms, weights[start : start + BLOCK].repeat(counts))
    seen = np.flatnonzero(shares)
    return seen[np.argsort(-shares[seen], kind="stable")[:most]].astype(np.int32)
