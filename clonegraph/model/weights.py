"""An encoder's weights on disk, under Hugging Face's names, so that transformers can open a run too."""

import pickle
import re
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from clonegraph import hub, storage
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.features.shape import SHAPE_FILE, Shape, read_shape
from clonegraph.model.network import GraphCodeBERTForCloneDetection

WEIGHTS_FILE, LEGACY_WEIGHTS_FILE = "model.safetensors", "pytorch_model.bin"
INITIAL_DEVIATION = 0.02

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
_OWN = "clonegraph."


def stored_names(name: str) -> list[str]:
    """The stored tensors which, stacked, make one of the network's parameters."""
    if match := re.fullmatch(r"encoder\.layers\.(\d+)\.(\w+)\.(\w+)", name):
        return [f"encoder.layer.{match[1]}.{part}.{match[3]}" for part in _LAYER[match[2]]]
    embedding = _EMBEDDINGS.get(name.removeprefix("encoder."))
    return [f"embeddings.{embedding}" if embedding else _OWN + name]


def new_network(shape: Shape, config: Config) -> GraphCodeBERTForCloneDetection:
    """With random weights."""
    network = GraphCodeBERTForCloneDetection(shape, config)
    encoder = network.encoder
    for table in (encoder.words, encoder.positions, encoder.token_types):
        nn.init.normal_(table, std=INITIAL_DEVIATION)
    for module in encoder.modules():
        if isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=INITIAL_DEVIATION)
            nn.init.zeros_(module.bias)
    return network


def pretrained_network(config: Config) -> GraphCodeBERTForCloneDetection:
    folder = hub.model_folder(config.model_name_or_path, [SHAPE_FILE, WEIGHTS_FILE])
    if not (folder / WEIGHTS_FILE).exists():
        folder = hub.model_folder(config.model_name_or_path, [SHAPE_FILE, LEGACY_WEIGHTS_FILE])
    return load_network(folder, config, finished=False)


def load_network(folder: Path, config: Config, *, finished: bool = True) -> GraphCodeBERTForCloneDetection:
    """Every encoder weight must be in the folder; so must the head and structure embeddings of a finished run."""
    network = GraphCodeBERTForCloneDetection(read_shape(folder, config), config)
    stored = _read_tensors(folder)
    if f"{_OWN}encoder.structure.0" in stored and not config.structure_embeddings:
        raise InputError(f"the model in {folder} was trained with structure embeddings; add --structure_embeddings")
    for name, parameter in network.named_parameters():
        names = stored_names(name)
        if missing := [each for each in names if each not in stored]:
            if finished or not missing[0].startswith(_OWN):
                raise InputError(f"the weights in {folder} lack {missing[0]}")
            continue
        for each, part in zip(names, parameter.data.chunk(len(names)), strict=True):
            if stored[each].shape != part.shape:
                raise InputError(f"{each} in {folder} does not have the size that {SHAPE_FILE} gives")
            part.copy_(stored[each])
    return network


def save_network(network: GraphCodeBERTForCloneDetection, folder: Path, pad_id: int) -> None:
    tensors: dict[str, Tensor] = {}
    for name, parameter in network.state_dict().items():
        names = stored_names(name)
        tensors |= {each: part.cpu().clone() for each, part in zip(names, parameter.chunk(len(names)), strict=True)}
    storage.write_bytes(folder / WEIGHTS_FILE, save(tensors, metadata={"format": "pt"}))
    storage.write_json(folder / SHAPE_FILE, {**asdict(network.encoder.shape), "pad_token_id": pad_id})


def _read_tensors(folder: Path) -> dict[str, Tensor]:
    try:
        if (folder / WEIGHTS_FILE).exists():
            stored = load_file(folder / WEIGHTS_FILE)
        elif (folder / LEGACY_WEIGHTS_FILE).exists():
            # GraphCodeBERT ships in no other form. weights_only reads tensors and refuses everything else.
            stored = torch.load(folder / LEGACY_WEIGHTS_FILE, map_location="cpu", weights_only=True)
        else:
            raise InputError(f"{folder} holds neither {WEIGHTS_FILE} nor {LEGACY_WEIGHTS_FILE}")
    except pickle.UnpicklingError as error:
        raise InputError(f"{folder / LEGACY_WEIGHTS_FILE} holds more than tensors, so it is not opened") from error
    except (SafetensorError, RuntimeError, EOFError) as error:
        raise InputError(f"the weights in {folder} are damaged: {error}") from error
    renamed = {}
    for name, tensor in stored.items():
        name = re.sub(r"^(roberta|bert)\.", "", name)
        renamed[name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")] = tensor
    return renamed
