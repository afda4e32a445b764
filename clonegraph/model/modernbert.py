"""ModernBERT over packed rows, with no graph. Its modules have the names that transformers stores them under."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from clonegraph.config import Config
from clonegraph.features.architecture import read_model_config
from clonegraph.features.schema import FIRST_POSITION
from clonegraph.model import attention
from clonegraph.model.batch import Batch
from clonegraph.model.cpu_kernels import gelu
from clonegraph.model.packed import Dropout, PackedBackbone
from clonegraph.model.runtime import Runtime
from clonegraph.model.weights import copy_weight, read_weights

GLOBAL, LOCAL = "full_attention", "sliding_attention"
_DEFAULTS: dict[str, Any] = {"norm_eps": 1e-5, "local_attention": 128, "global_attn_every_n_layers": 3}
_DEFAULTS |= {"global_rope_theta": 160_000, "local_rope_theta": 10_000}

View = tuple[attention.Attend, Any, Tensor, Tensor]  # how one kind of layer attends, its mask, its cosines and sines


def _norm(settings: dict[str, Any]) -> nn.LayerNorm:
    return nn.LayerNorm(settings["hidden_size"], settings["norm_eps"], bias=False)


class ModernLayer(nn.Module):
    def __init__(self, settings: dict[str, Any], is_first: bool) -> None:
        super().__init__()
        hidden, inner = settings["hidden_size"], settings["intermediate_size"]
        self.heads = settings["num_attention_heads"]
        self.attn_norm, self.mlp_norm = nn.Identity() if is_first else _norm(settings), _norm(settings)
        self.attn = nn.ModuleDict(
            {"Wqkv": nn.Linear(hidden, 3 * hidden, False), "Wo": nn.Linear(hidden, hidden, False)}
        )
        self.mlp = nn.ModuleDict({"Wi": nn.Linear(hidden, 2 * inner, False), "Wo": nn.Linear(inner, hidden, False)})

    def forward(self, states: Tensor, view: View, dropout: Dropout) -> Tensor:
        """The states stay in fp32: a few of them grow very large."""
        attend, mask, cosines, sines = view
        qkv = self.attn["Wqkv"](self.attn_norm(states).to(sines.dtype)).unflatten(-1, (3, self.heads, -1))
        rotated = torch.addcmul(qkv * cosines, qkv.roll(qkv.shape[-1] // 2, -1), sines)
        states = states + dropout(self.attn["Wo"](attend(rotated, mask)))
        opening, values = self.mlp["Wi"](self.mlp_norm(states).to(sines.dtype)).chunk(2, -1)
        return states + dropout(self.mlp["Wo"](gelu(opening) * values))


class ModernBert(PackedBackbone):
    activations = 36

    def __init__(self, folder: Path, config: Config) -> None:
        self.settings = settings = _DEFAULTS | read_model_config(folder)
        super().__init__(config, settings["hidden_size"], settings["num_hidden_layers"])
        every = settings["global_attn_every_n_layers"]
        kinds = settings.get("layer_types") or [LOCAL if at % every else GLOBAL for at in range(self.num_layers)]
        self.kinds, self.dtype = kinds[: self.num_layers], torch.float32
        with torch.device("meta"):  # random numbers would take longer than the loading
            words = nn.Embedding.from_pretrained(torch.empty(settings["vocab_size"], self.hidden_size), freeze=False)
            self.embeddings = nn.ModuleDict({"tok_embeddings": words, "norm": _norm(settings)})
            self.layers = nn.ModuleList(ModernLayer(settings, at == 0) for at in range(self.num_layers))
            self.final_norm = _norm(settings)
        weights = read_weights(folder)
        for name, parameter in self.to_empty(device="cpu").named_parameters():
            copy_weight(parameter, weights, name, folder)

    def forward(self, batch: Batch) -> Tensor:
        dropout, device = Dropout(self.dropout if self.training else 0.0, batch), batch.input_ids.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else self.dtype
        views = {kind: self._view(kind, batch, dtype) for kind in set(self.kinds)}
        states = dropout(self.embeddings["norm"](self.embeddings["tok_embeddings"](batch.input_ids)))
        for layer, kind in zip(self.layers, self.kinds, strict=True):
            states = layer(states, views[kind], dropout)
        return self.final_norm(states)

    def _view(self, kind: str, batch: Batch, dtype: torch.dtype) -> View:
        settings, half = self.settings, self.hidden_size // self.settings["num_attention_heads"] // 2
        theta = settings["global_rope_theta" if kind == GLOBAL else "local_rope_theta"]
        theta = (settings.get("rope_parameters") or {}).get(kind, {}).get("rope_theta", theta)
        rates = theta ** -(torch.arange(half, device=batch.positions.device) / half)
        angles = (batch.positions - FIRST_POSITION)[..., None] * rates
        angles = torch.stack([angles, angles, torch.zeros_like(angles)], 2)[:, :, :, None]  # values are not turned
        angles = torch.cat([-angles, angles], -1)  # [R, L, 3, 1, width]
        reach = None if kind == GLOBAL else settings["local_attention"] // 2
        return *attention.prepare(batch, dtype, reach=reach), angles.cos().to(dtype), angles.sin().to(dtype)

    def word_embeddings(self) -> nn.Parameter:
        return self.embeddings.get_parameter("tok_embeddings.weight")

    def round_for_inference(self, runtime: Runtime) -> None:
        if runtime.dtype == torch.bfloat16:  # it can overflow in fp16
            self.dtype = runtime.dtype
            for matrix in self.layer_matrices():
                matrix.data = matrix.data.to(runtime.dtype)

    def checkpoint(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        settings = {name: value for name, value in self.settings.items() if not name.endswith("dtype")}
        changed = {
            "architectures": ["ModernBertModel"],
            "num_hidden_layers": self.num_layers,
            "layer_types": self.kinds,
        }
        return settings | changed, self.state_dict()
