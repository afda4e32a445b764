"""GraphCodeBERT's encoder, for BERT- and RoBERTa-layout checkpoints, over rows that hold several documents."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.features.architecture import EncoderConfig
from clonegraph.features.schema import FIRST_POSITION
from clonegraph.model import attention
from clonegraph.model.batch import Batch
from clonegraph.model.cpu_kernels import gelu
from clonegraph.model.packed import Dropout, PackedBackbone
from clonegraph.model.runtime import Runtime
from clonegraph.model.weights import OWN, copy_weight, read_weights
from clonegraph.source.parsed_columns import NODE_TYPES

STRUCTURE_SIZES = (64, 64, NODE_TYPES)  # depth, sibling index, node type; larger values share the last row
INITIAL_DEVIATION = 0.02

# Hugging Face's names for our weights.
_EMBEDDINGS = {
    "words": "word_embeddings.weight",
    "positions": "position_embeddings.weight",
    "token_types": "token_type_embeddings.weight",
    "norm.weight": "LayerNorm.weight",
    "norm.bias": "LayerNorm.bias",
}
_LAYER = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "mix_norm": ("attention.output.LayerNorm",),
    "expand": ("intermediate.dense",),
    "contract": ("output.dense",),
    "norm": ("output.LayerNorm",),
}


class Layer(nn.Module):
    def __init__(self, architecture: EncoderConfig) -> None:
        super().__init__()
        hidden = architecture.hidden_size
        self.heads = architecture.num_attention_heads
        self.qkv = nn.Linear(hidden, 3 * hidden)
        self.mix = nn.Linear(hidden, hidden)
        self.mix_norm = nn.LayerNorm(hidden, architecture.layer_norm_eps)
        self.expand = nn.Linear(hidden, architecture.intermediate_size)
        self.contract = nn.Linear(architecture.intermediate_size, hidden)
        self.norm = nn.LayerNorm(hidden, architecture.layer_norm_eps)

    def forward(self, states: Tensor, attend: attention.Attend, mask: Any, dropout: Dropout) -> Tensor:
        attended = attend(self.qkv(states).unflatten(-1, (3, self.heads, -1)), mask)
        states = self.mix_norm(states + dropout(self.mix(attended))).to(states.dtype)
        return self.norm(states + dropout(self.contract(gelu(self.expand(states))))).to(states.dtype)


@cache
def _compiled_layer() -> Callable[..., Tensor]:
    """One compiled function serves every layer, and every number of rows."""
    torch._dynamo.config.optimize_ddp = False  # DDP would cut the compiled layer into pieces
    return torch.compile(Layer.forward)


class GraphEncoder(PackedBackbone):
    activations = 20

    def __init__(self, architecture: EncoderConfig, config: Config) -> None:
        hidden, structure = architecture.hidden_size, config.structure_embeddings
        super().__init__(config, hidden, architecture.num_hidden_layers)
        self.architecture, self.compile_training = architecture, False
        self.words = nn.Parameter(torch.empty(architecture.vocab_size, hidden))
        self.positions = nn.Parameter(torch.empty(architecture.max_position_embeddings, hidden))
        self.token_types = nn.Parameter(torch.empty(architecture.type_vocab_size, hidden))
        # Zero at first, so that a pretrained model is unchanged at step 0.
        self.structure = nn.ParameterList(torch.zeros(size + 1, hidden) for size in STRUCTURE_SIZES if structure)
        self.norm = nn.LayerNorm(hidden, architecture.layer_norm_eps)
        self.layers = nn.ModuleList(Layer(architecture) for _ in range(self.num_layers))

    def forward(self, batch: Batch) -> Tensor:
        """[R, L, hidden]"""
        dropout = Dropout(self.dropout if self.training else 0.0, batch)
        states = dropout(self.embed(batch))
        device = states.device.type
        dtype = next(self.layers.parameters()).dtype
        states = states.to(torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else dtype)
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
        positions = (batch.positions - (FIRST_POSITION - self.architecture.first_position)).clamp(min=0)
        states = states.view(*positions.shape, -1) + F.embedding(positions, self.positions + self.token_types[0])
        for index, table in enumerate(self.structure):
            assert batch.structure is not None, "these features were built without structure"
            states = states + F.embedding((batch.structure[index] + 1).clamp(max=len(table) - 1), table)
        return self.norm(states)

    def word_embeddings(self) -> nn.Parameter:
        return self.words

    def round_for_inference(self, runtime: Runtime) -> None:
        """The layers then need no autocast, which on a GPU copies the states to fp32 and back for every layer norm."""
        self.layers.to(runtime.dtype)

    def initialise(self) -> None:
        for table in (self.words, self.positions, self.token_types):
            nn.init.normal_(table, std=INITIAL_DEVIATION)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=INITIAL_DEVIATION)
                nn.init.zeros_(module.bias)

    def load(self, folder: Path) -> None:
        """Every weight must be in the folder, but for structure embeddings that are yet to be trained."""
        weights = read_weights(folder)
        has_structure = f"{OWN}encoder.structure.0" in weights
        if has_structure and not self.structure:
            raise InputError(f"the model in {folder} was trained with structure embeddings; add --structure_embeddings")
        for name, part in self._stored():
            if has_structure or not name.startswith(OWN):
                copy_weight(part, weights, name, folder)

    def checkpoint(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        return asdict(self.architecture) | {"num_hidden_layers": self.num_layers}, dict(self._stored())

    def _stored(self) -> Iterator[tuple[str, Tensor]]:
        for name, parameter in self.named_parameters():
            names = stored_names(name)
            yield from zip(names, parameter.detach().chunk(len(names)), strict=True)


def stored_names(name: str) -> list[str]:
    """The stored tensors which, stacked, make one of the encoder's parameters."""
    if match := re.fullmatch(r"layers\.(\d+)\.(\w+)\.(\w+)", name):
        return [f"encoder.layer.{match[1]}.{part}.{match[3]}" for part in _LAYER[match[2]]]
    return [f"embeddings.{_EMBEDDINGS[name]}" if name in _EMBEDDINGS else f"{OWN}encoder.{name}"]
