"""The clone detector's network: a backbone, its pooling, and the pair head."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.config import Config
from clonegraph.features import ragged, schema
from clonegraph.features.architecture import EncoderConfig, is_plain_modernbert, takes_graph
from clonegraph.model.backbone import Backbone
from clonegraph.model.batch import Batch, collate
from clonegraph.model.graph_encoder import GraphEncoder
from clonegraph.model.int8 import use_int8
from clonegraph.model.modernbert import ModernBert
from clonegraph.model.packed import PackedBackbone
from clonegraph.model.runtime import Runtime
from clonegraph.model.weights import OWN, copy_weight, read_weights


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

    def __init__(self, encoder: Backbone, config: Config) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, config.pooling
        self.scores_in_int8 = config.int8_scoring and config.precision == "auto"
        self.head = PairHead(encoder.hidden_size, config.dropout) if config.objective == "pair" else None

    @classmethod
    def from_pretrained(cls, folder: Path, config: Config) -> Self:
        """`config` has been through `for_checkpoint`. A pair head that the folder lacks starts at random."""
        if takes_graph(folder):
            encoder = GraphEncoder(EncoderConfig.read(folder), config)
            network = cls(encoder, config)
            encoder.load(folder)
        elif is_plain_modernbert(folder):
            network = cls(ModernBert(folder, config), config)
        else:
            from clonegraph.model.transformers_backbone import TransformersBackbone

            network = cls(TransformersBackbone(folder, config), config)
        if network.head and f"{OWN}head.dense.weight" in (weights := read_weights(folder)):
            for name, parameter in network.head.named_parameters(f"{OWN}head"):
                copy_weight(parameter, weights, name, folder)
        return network

    def checkpoint(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """The contents of config.json, and the weights."""
        settings, weights = self.encoder.checkpoint()
        if self.head:
            return settings, weights | dict(self.head.named_parameters(f"{OWN}head"))
        return settings | {"clonegraph_pooling": self.pooling}, weights

    def for_inference(self, runtime: Runtime) -> Self:
        self.encoder.round_for_inference(runtime)
        if self.scores_in_int8 and runtime.gains_from_int8 and isinstance(self.encoder, PackedBackbone):
            use_int8(self.encoder.layers)
        return self.eval().requires_grad_(False).to(runtime.device)

    def passes(self, documents: pa.Table, runtime: Runtime, max_tokens: int) -> Iterator[tuple[np.ndarray, Batch]]:
        """For each pass through the network: which of the documents it holds, and their tensors."""
        for rows, length in self.encoder.plan(ragged.lengths(documents[schema.INPUT_IDS]), runtime, max_tokens):
            yield np.concatenate(rows), collate(documents, rows, length)

    def forward(self, batch: Batch) -> Tensor:
        """[documents, hidden], in fp32."""
        states = self.encoder(batch).flatten(0, 1)
        if self.pooling == "cls":
            return states[batch.starts].float()
        if self.pooling == "lasttoken":
            return states[batch.starts + (batch.sizes - 1).clamp(min=0)].float()
        # Documents and the padding between them are runs of slots, and a bag reduces each run in a fixed order.
        runs = torch.stack([batch.starts, batch.starts + batch.sizes], dim=1).flatten()
        slots = torch.arange(len(states), device=states.device)
        if self.pooling != "weightedmean":
            return F.embedding_bag(slots, states.float(), runs, mode=self.pooling)[::2]
        weights = (slots - batch.starts[batch.document.flatten()] + 1).float()
        sums = F.embedding_bag(slots, states.float(), runs, mode="sum", per_sample_weights=weights)[::2]
        return sums / (batch.sizes * (batch.sizes + 1) / 2).clamp(min=1)[:, None]
