"""Masked-token pre-training, on the same packed rows as everything else."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.features import ragged, schema
from clonegraph.model.batch import collate, send
from clonegraph.model.encoder import Encoder

MASKED_SHARE = 0.25


def mask_tokens(rows: pa.Table, mask_id: int, rng: np.random.Generator) -> pa.Table:
    """Hide some of the slots that `loss_mask` allows, and narrow `loss_mask` to those."""
    sizes, allowed = ragged.lengths(rows[schema.INPUT_IDS]), ragged.flat(rows[schema.LOSS_MASK])
    chosen = allowed * (rng.random(len(allowed)) < MASKED_SHARE)
    hidden = np.where(chosen, mask_id, ragged.flat(rows[schema.INPUT_IDS]))
    for name, values in ((schema.INPUT_IDS, hidden), (schema.LOSS_MASK, chosen)):
        rows = rows.set_column(rows.column_names.index(name), name, ragged.nest(values, sizes))
    return rows


class TokenHead(nn.Module):
    """Predicts a hidden token from its own slot, through the word embeddings. It is not kept in the run."""

    def __init__(self, hidden: int, vocab_size: int) -> None:
        super().__init__()
        self.transform = nn.Sequential(nn.Linear(hidden, hidden), nn.GELU(), nn.LayerNorm(hidden))
        self.bias = nn.Parameter(torch.zeros(vocab_size))

    def forward(self, encoder: Encoder, rows: pa.Table) -> Tensor:
        """The loss at each masked slot."""
        device, slots = self.bias.device, np.flatnonzero(ragged.flat(rows[schema.LOSS_MASK]))
        states = encoder(collate(rows).to(device)).flatten(0, 1)[send(slots, device)]
        targets = send(ragged.flat(rows[schema.TARGET_IDS])[slots].astype(np.int64), device)
        return F.cross_entropy(F.linear(self.transform(states), encoder.words, self.bias), targets, reduction="none")
