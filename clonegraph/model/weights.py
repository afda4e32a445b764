"""Weights in Hugging Face's files, whole or in shards."""

import pickle
import re
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from clonegraph import storage
from clonegraph.errors import InputError

WEIGHTS_FILE, PICKLED_WEIGHTS_FILE = "model.safetensors", "pytorch_model.bin"
OWN = "clonegraph."  # marks the weights that transformers does not know


def read_weights(folder: Path) -> dict[str, Tensor]:
    """Under the names of the bare encoder, whatever head it was saved with."""
    weights = {}
    for path in _files(folder):
        for name, tensor in _read(path).items():
            name = re.sub(r"^(roberta|bert|model)\.", "", name)
            weights[name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")] = tensor
    return weights


def copy_weight(target: Tensor, weights: dict[str, Tensor], name: str, folder: Path) -> None:
    if name not in weights:
        raise InputError(f"the weights in {folder} lack {name}")
    if weights[name].shape != target.shape:
        raise InputError(f"{name} in {folder} does not have the size that config.json gives")
    target.detach().copy_(weights[name])


def _files(folder: Path) -> list[Path]:
    for name in (WEIGHTS_FILE, PICKLED_WEIGHTS_FILE):
        if (folder / name).exists():
            return [folder / name]
        if (index := folder / f"{name}.index.json").exists():
            return [folder / Path(shard).name for shard in set(storage.read_json(index)["weight_map"].values())]
    raise InputError(f"{folder} holds neither {WEIGHTS_FILE} nor {PICKLED_WEIGHTS_FILE}")


def _read(path: Path) -> dict[str, Tensor]:
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        # GraphCodeBERT ships in no other form. weights_only reads tensors and refuses everything else.
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(f"{path} holds more than tensors, so it is not opened") from error
    except (SafetensorError, RuntimeError, EOFError) as error:
        raise InputError(f"the weights in {path.parent} are damaged: {error}") from error
