"""The clone detector's network: the encoder, its pooling, and the pair head."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.config import Config
from clonegraph.model.batch import Batch
from clonegraph.model.encoder import Encoder, Shape


class PairHead(nn.Module):
    """GraphCodeBERT's classifier over the two `<s>` vectors, side by side."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dense, self.output, self.dropout = nn.Linear(2 * hidden, hidden), nn.Linear(hidden, 2), nn.Dropout(dropout)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.output(self.dropout(self.dense(self.dropout(torch.cat([left, right], dim=-1))).tanh()))

    def log_odds(self, left: Tensor, right: Tensor) -> Tensor:
        """The mean over both orders, so that swapping the sides changes nothing. The sides broadcast."""
        as_first, as_second = self.dense.weight.chunk(2, dim=1)
        direction, bias = self.output.weight[1] - self.output.weight[0], self.output.bias[1] - self.output.bias[0]
        one, other = (
            (F.linear(first, as_first, self.dense.bias) + F.linear(second, as_second)).tanh_() @ direction
            for first, second in ((left, right), (right, left))
        )
        return (one + other) / 2 + bias


class GraphCodeBERTForCloneDetection(nn.Module):
    """One vector for each document of a batch; a pair is compared by cosine, or by `head`."""

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__()
        self.encoder = Encoder(shape, config.dropout, config.structure_embeddings)
        self.head = PairHead(shape.hidden_size, config.dropout) if config.objective == "pair" else None

    def forward(self, batch: Batch) -> Tensor:
        """[documents, hidden], in fp32: `<s>` for the pair head, else the mean of all slots."""
        states = self.encoder(batch).flatten(0, 1)
        if self.head:
            return states[batch.openers].float()
        # Documents and the padding between them are runs of slots, and a bag adds each run in a fixed order.
        runs = torch.stack([batch.openers, batch.openers + batch.sizes], dim=1).flatten()
        slots = torch.arange(len(states), device=states.device)
        return F.embedding_bag(slots, states.float(), runs, mode="sum")[::2] / batch.sizes[:, None]
