"""Masked-token pre-training, on the same batches as everything else."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.errors import InputError
from clonegraph.features.schema import Role
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.model.backbone import Backbone
from clonegraph.model.batch import Batch, send

MASKED_SHARE = 0.25


class TokenHead(nn.Module):
    """Predicts a hidden token from its own slot, through the word embeddings. It is not kept in the run."""

    def __init__(self, encoder: Backbone, tokenizer: CodeTokenizer) -> None:
        super().__init__()
        if tokenizer.mask_id is None:
            raise InputError("pretrain_fraction needs a model whose tokenizer has a mask token")
        self.mask_id, (vocab_size, width) = tokenizer.mask_id, encoder.word_embeddings().shape
        self.transform = nn.Sequential(nn.Linear(encoder.hidden_size, width), nn.GELU(), nn.LayerNorm(width))
        self.bias = nn.Parameter(torch.zeros(vocab_size))

    def masked_loss(self, encoder: Backbone, batch: Batch, rng: np.random.Generator) -> Callable[[], Tensor]:
        """Hide some of the code. The result gives the loss at each hidden slot, the same however often it is called."""
        hidden = (batch.roles == Role.CODE) & torch.from_numpy(rng.random(tuple(batch.roles.shape)) < MASKED_SHARE)
        device = self.bias.device
        masked = replace(batch, input_ids=batch.input_ids.masked_fill(hidden, self.mask_id)).to(device)
        slots, targets = send(hidden.flatten().nonzero()[:, 0], device), send(batch.input_ids[hidden].long(), device)

        def loss() -> Tensor:
            states = self.transform(encoder(masked).flatten(0, 1)[slots])
            return F.cross_entropy(F.linear(states, encoder.word_embeddings(), self.bias), targets, reduction="none")

        return loss
