"""An encoder's weights on disk, under Hugging Face's names, so that transformers can open a run too."""

import pickle
import re
from dataclasses import asdict, fields, replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from clonegraph import hub, storage
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.model.encoder import Shape
from clonegraph.model.network import GraphCodeBERTForCloneDetection

WEIGHTS_FILE, LEGACY_WEIGHTS_FILE, SHAPE_FILE = "model.safetensors", "pytorch_model.bin", "config.json"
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


def read_shape(folder: Path, config: Config) -> Shape:
    path = folder / SHAPE_FILE
    if not path.exists():
        raise InputError(f"{folder} holds no {SHAPE_FILE}, so it is not a model")
    values = storage.read_json(path)
    for name, supported in (
        ("model_type", ("roberta", "bert")),
        ("hidden_act", ("gelu",)),
        ("position_embedding_type", ("absolute",)),
    ):
        if values.get(name, supported[0]) not in supported:
            raise InputError(f"{path}: {name} is {values[name]}; clonegraph runs {' or '.join(supported)}")
    try:
        shape = Shape(**{field.name: values[field.name] for field in fields(Shape) if field.name in values})
    except TypeError as error:
        raise InputError(f"{path}: {error}") from error
    if config.code_length > (positions := shape.max_position_embeddings - shape.first_position):
        raise InputError(f"code_length is {config.code_length}, but the model has only {positions} positions")
    if (config.num_layers or 0) > shape.num_hidden_layers:
        raise InputError(f"num_layers is {config.num_layers}, but the model has only {shape.num_hidden_layers}")
    return replace(shape, num_hidden_layers=config.num_layers or shape.num_hidden_layers)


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
    tensors = {}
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
