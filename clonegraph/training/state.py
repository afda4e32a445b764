"""All that a run needs to carry on, as one file that is replaced whole."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.model.batch import send
from clonegraph.training.optimizer import Optimizer
from clonegraph.training.training_set import Examples

FORMAT_VERSION = 2
CHECKPOINT_FILE = "checkpoint.safetensors"
RECENT_VECTORS = 4096


@dataclass
class State:
    step: int = 0
    seconds: float = 0.0
    setup_seconds: float = 0.0
    """What the lexical model and compiling took. Both are done again on resuming, and a time budget must not move."""
    validations: int = 0
    best_score: float = -1.0
    best_step: int = 0
    log: list[dict[str, Any]] = field(default_factory=list)
    recent: dict[str, Tensor] = field(default_factory=dict)
    """The latest training vectors, their classes and snippets. Whitening is fitted on these, at no cost in encoding."""
    best: dict[str, Tensor] = field(default_factory=dict)
    """The best checkpoint's weights, and its recent vectors."""

    def remember(self, vectors: Tensor, examples: Examples) -> None:
        classes, snippets = (
            send(each.astype(np.int64), vectors.device) for each in (examples.classes, examples.snippets)
        )
        for name, new in (("vectors", vectors), ("classes", classes), ("snippets", snippets)):
            self.recent[name] = torch.cat([self.recent.get(name, new[:0]), new])[-RECENT_VECTORS:]

    def keep_as_best(self, network: nn.Module, score: float) -> None:
        self.best_score, self.best_step = score, self.step
        self.best = {name: value.to("cpu", copy=True) for name, value in (network.state_dict() | self.recent).items()}

    def return_to_best(self, network: nn.Module) -> None:
        self.recent = {name: self.best[name] for name in self.recent if name in self.best}
        network.load_state_dict({name: self.best[name] for name in network.state_dict()})

    def save(self, folder: Path, step: nn.Module, optimizer: Optimizer) -> None:
        parts = {
            "weights": step.state_dict(),
            "optimizer": optimizer.state(),
            "recent": self.recent,
            "best": self.best,
        }
        tensors = {f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()}
        owners = {value.data_ptr(): name for name, value in tensors.items()}  # safetensors refuses tied weights
        tensors |= {name: value.clone() for name, value in tensors.items() if owners[value.data_ptr()] != name}
        facts = {name: value for name, value in vars(self).items() if name not in parts}
        with storage.replacing(folder / CHECKPOINT_FILE) as partial:
            try:
                save_file(tensors, partial, {"format_version": str(FORMAT_VERSION), "state": json.dumps(facts)})
            except SafetensorError as error:
                raise OSError(f"{folder / CHECKPOINT_FILE} could not be written: {error}") from error

    @classmethod
    def restore(cls, folder: Path, step: nn.Module, optimizer: Optimizer) -> "State":
        """The last checkpoint, loaded into `step` and `optimizer`; the start of a run if there is none."""
        if not (path := folder / CHECKPOINT_FILE).exists():
            return cls()
        parts: dict[str, dict[str, Tensor]] = {"weights": {}, "optimizer": {}, "recent": {}, "best": {}}
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata()
                for key in file.keys():  # noqa: SIM118
                    part, name = key.split("/")
                    parts[part][name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise InputError(f"{path} is damaged: {error}") from error
        facts = json.loads(metadata["state"])
        if metadata["format_version"] == "1":  # two things had other names, and languages had no centres of their own
            for part in (parts["recent"], parts["best"]):
                part |= {"snippets": torch.zeros_like(part["classes"])} if "classes" in part else {}
            facts["setup_seconds"] = facts.pop("lexicon_seconds")
            parts["weights"] = {re.sub("^proxies", "objective.proxies", k): v for k, v in parts["weights"].items()}
        else:
            storage.check_format(path, int(metadata["format_version"]), FORMAT_VERSION)
        step.load_state_dict(parts["weights"])
        optimizer.restore(parts["optimizer"])
        device = next(step.parameters()).device
        recent = {name: value.to(device) for name, value in parts["recent"].items()}
        return cls(**facts, recent=recent, best=parts["best"])


def seed_step(seed: int, step: int, rank: int) -> np.random.Generator:
    """Each step has its own seed, so a checkpoint needs no random state."""
    rng = np.random.default_rng([seed, step, rank])
    torch.manual_seed(int(rng.integers(2**63)))
    return rng
