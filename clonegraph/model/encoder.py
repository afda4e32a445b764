"""One transformer encoder for RoBERTa- and BERT-layout checkpoints, over packed rows."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.features.schema import FIRST_POSITION
from clonegraph.features.shape import Shape
from clonegraph.model import attention
from clonegraph.model.batch import Batch
from clonegraph.model.cpu_kernels import gelu
from clonegraph.source.parsed_columns import NODE_TYPES

STRUCTURE_SIZES = (64, 64, NODE_TYPES)  # depth, sibling index, node type; larger values share the last row


class Dropout:
    """On a CPU each pass has a generator of its own: passes run side by side, and would share one in no fixed order."""

    def __init__(self, share: float, batch: Batch) -> None:
        self.share, self.generator = share, None
        if share and batch.input_ids.device.type == "cpu":
            self.generator = torch.Generator().manual_seed(torch.initial_seed() ^ int(batch.input_ids.sum()))

    def __call__(self, values: Tensor) -> Tensor:
        if self.generator is None:
            return F.dropout(values, self.share)
        kept = torch.rand(values.shape, generator=self.generator) >= self.share
        return values * kept / (1 - self.share)


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        hidden = shape.hidden_size
        self.heads = shape.num_attention_heads
        self.qkv = nn.Linear(hidden, 3 * hidden)
        self.mix = nn.Linear(hidden, hidden)
        self.mix_norm = nn.LayerNorm(hidden, shape.layer_norm_eps)
        self.expand = nn.Linear(hidden, shape.intermediate_size)
        self.contract = nn.Linear(shape.intermediate_size, hidden)
        self.norm = nn.LayerNorm(hidden, shape.layer_norm_eps)

    def forward(self, states: Tensor, attend: attention.Attend, mask: Any, dropout: Dropout) -> Tensor:
        attended = attend(self.qkv(states).unflatten(-1, (3, self.heads, -1)), mask)
        states = self.mix_norm(states + dropout(self.mix(attended))).to(states.dtype)
        return self.norm(states + dropout(self.contract(gelu(self.expand(states))))).to(states.dtype)


@cache
def _compiled_layer() -> Callable[..., Tensor]:
    """One compiled function serves every layer, and every number of rows."""
    return torch.compile(Layer.forward)


class Encoder(nn.Module):
    def __init__(self, shape: Shape, dropout: float = 0.0, structure: bool = False) -> None:
        super().__init__()
        hidden = shape.hidden_size
        self.shape, self.dropout = shape, dropout
        self.compile_training = False
        self.words = nn.Parameter(torch.empty(shape.vocab_size, hidden))
        self.positions = nn.Parameter(torch.empty(shape.max_position_embeddings, hidden))
        self.token_types = nn.Parameter(torch.empty(shape.type_vocab_size, hidden))
        # Zero at first, so that a pretrained model is unchanged at step 0.
        self.structure = nn.ParameterList(torch.zeros(size + 1, hidden) for size in STRUCTURE_SIZES if structure)
        self.norm = nn.LayerNorm(hidden, shape.layer_norm_eps)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.num_hidden_layers))

    @property
    def dtype(self) -> torch.dtype:
        """That of the layers' weights."""
        return next(self.layers.parameters()).dtype

    def forward(self, batch: Batch) -> Tensor:
        """[R, L, hidden]"""
        dropout = Dropout(self.dropout if self.training else 0.0, batch)
        states = dropout(self.embed(batch))
        device = states.device.type
        states = states.to(torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else self.dtype)
        compiled = self.compile_training and self.training
        attend, mask = attention.prepare(batch, states.dtype, compiled)
        run: Callable[..., Tensor] = _compiled_layer() if compiled else Layer.forward
        for layer in self.layers:
            states = run(layer, states, attend, mask, dropout)
        return states

    def embed(self, batch: Batch) -> Tensor:
        states = F.embedding(batch.input_ids.flatten(), self.words)
        if len(batch.nodes):  # a node is the mean of its sub-tokens
            means = F.embedding_bag(batch.links[1], states, batch.link_offsets, mode="mean")
            states = states.index_copy(0, batch.nodes, means)
        positions = (batch.positions - (FIRST_POSITION - self.shape.first_position)).clamp(min=0)
        states = states.view(*positions.shape, -1) + F.embedding(positions, self.positions + self.token_types[0])
        for index, table in enumerate(self.structure):
            assert batch.structure is not None, "these features were built without structure"
            states = states + F.embedding((batch.structure[index] + 1).clamp(max=len(table) - 1), table)
        return self.norm(states)
