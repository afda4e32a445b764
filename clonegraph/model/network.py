"""The clone detector's network: the encoder, its pooling, and the pair head."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.config import Config
from clonegraph.features.shape import Shape
from clonegraph.model.batch import Batch
from clonegraph.model.encoder import Encoder
from clonegraph.model.engine import Engine


class PairHead(nn.Module):
    """GraphCodeBERT's classifier over the two `<s>` vectors, side by side."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dense, self.output, self.dropout = nn.Linear(2 * hidden, hidden), nn.Linear(hidden, 2), nn.Dropout(dropout)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.output(self.dropout(self.dense(self.dropout(torch.cat([left, right], dim=-1))).tanh()))

    def log_odds(self, left: Tensor, right: Tensor) -> Tensor:
        """[n]: the mean over both orders, so that swapping the sides changes nothing."""
        return self._combine(self._project(left), self._project(right))

    def all_log_odds(self, left: Tensor, right: Tensor, cells: int) -> Tensor:
        """[n, m], with about `cells` of the hidden layer held at once."""
        rows, columns = self._project(left)[:, :, None], self._project(right)[:, None]
        blocks = rows.split(max(cells // max(right.numel(), 1), 1), dim=1)
        return torch.cat([self._combine(block, columns) for block in blocks])

    def _project(self, vectors: Tensor) -> Tensor:
        """[2, n, hidden]: what each vector adds to the hidden layer as the first side, and as the second."""
        first, second = self.dense.weight.chunk(2, dim=1)
        return torch.stack([F.linear(vectors, first, self.dense.bias), F.linear(vectors, second)])

    def _combine(self, left: Tensor, right: Tensor) -> Tensor:
        hidden = (left[0] + right[1]).tanh_() + (right[0] + left[1]).tanh_()
        weight, bias = self.output.weight, self.output.bias
        return hidden @ (weight[1] - weight[0]) / 2 + (bias[1] - bias[0])


class GraphCodeBERTForCloneDetection(nn.Module):
    """One vector for each document of a batch; a pair is compared by cosine, or by `head`."""

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__()
        self.encoder = Encoder(shape, config.dropout, config.structure_embeddings)
        self.head = PairHead(shape.hidden_size, config.dropout) if config.objective == "pair" else None

    def for_scoring(self, engine: Engine) -> Self:
        """Move to the device, and round the layers to the working precision once.

        They then need no autocast, which on a GPU copies the states to fp32 and back for every layer norm.
        """
        self.encoder.layers.to(engine.dtype)
        return self.requires_grad_(False).to(engine.device)

    def forward(self, batch: Batch) -> Tensor:
        """[documents, hidden], in fp32: `<s>` for the pair head, else the mean of all slots."""
        states = self.encoder(batch).flatten(0, 1)
        if self.head:
            return states[batch.openers].float()
        # Documents and the padding between them are runs of slots, and a bag adds each run in a fixed order.
        runs = torch.stack([batch.openers, batch.openers + batch.sizes], dim=1).flatten()
        slots = torch.arange(len(states), device=states.device)
        return F.embedding_bag(slots, states.float(), runs, mode="sum")[::2] / batch.sizes[:, None]
