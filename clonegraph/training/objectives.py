"""What the encoder learns. An objective is one class: its batches, its own parameters, and its loss."""

import pkgutil
import runpy
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.errors import InputError
from clonegraph.model.batch import send
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.training.training_set import Examples, TrainingSet

PAIR_CENTER = 0.5  # the cosine at which a pair is as likely a clone as not


class Objective(nn.Module, ABC):
    """Parameters that a subclass makes are trained and checkpointed with the network, but are not part of the run."""

    learning_rate: float | None = None
    """The peak rate for those parameters, if it is not the network's."""

    def __init__(self, training_set: TrainingSet, hidden_size: int) -> None:
        super().__init__()
        self.training_set, self.config = training_set, training_set.config

    def batches(self, rng: np.random.Generator) -> Iterator[Examples]:
        """An endless stream that depends on `rng` alone, so that every rank and every resumed run sees the same."""
        return self.training_set.problem_batches(rng, self.config.batch_size, self.config.solutions_per_problem)

    def seeded_batches(self) -> Iterator[Examples]:
        return self.batches(np.random.default_rng(self.config.seed))

    def steps_per_epoch(self) -> float:
        """By the batches as dealt, which are smaller than was asked for when problems, solutions or pairs are few."""
        first, training_set = next(self.seeded_batches()), self.training_set
        whole = len(training_set.snippets) if first.labels is None else 2 * len(training_set.pairs)
        return max(whole / len(first.snippets), 1)

    @abstractmethod
    def loss(self, vectors: Tensor, examples: Examples) -> Tensor:
        """`vectors` is [snippets, hidden], for the whole batch over all ranks."""


class Contrastive(Objective):
    """Each snippet finds its problem's other solutions in the batch, and its problem among a learned proxy for each."""

    learning_rate = 1e-2

    def __init__(self, training_set: TrainingSet, hidden_size: int) -> None:
        super().__init__(training_set, hidden_size)
        count = len(training_set.problems)
        proxies = torch.randn(count, hidden_size) / hidden_size**0.5
        self.proxies = nn.Parameter(proxies) if self.config.class_proxies else None

    def loss(self, vectors: Tensor, examples: Examples) -> Tensor:
        unit, classes = F.normalize(vectors), send(examples.classes, vectors.device)
        itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
        clones = (classes[:, None] == classes) & ~itself
        log_chances = (unit @ unit.T / self.config.temperature).masked_fill(itself, -1e4).log_softmax(dim=1)
        loss = -((log_chances * clones).sum(1) / clones.sum(1)).mean()
        if self.proxies is None:
            return loss
        return loss + F.cross_entropy(unit @ F.normalize(self.proxies).T / self.config.temperature, classes)


class PairCosine(Objective):
    """A logistic loss on each labelled pair's cosine. The labels say nothing of the batch's other snippets."""

    def batches(self, rng: np.random.Generator) -> Iterator[Examples]:
        return self.training_set.pair_batches(rng, self.config.batch_size)

    def loss(self, vectors: Tensor, examples: Examples) -> Tensor:
        assert examples.labels is not None
        weights = self.training_set.data.corpus.class_weights
        weighting = send(torch.tensor(weights), vectors.device) if weights else None
        return F.cross_entropy(self.logits(*vectors.chunk(2)), send(examples.labels, vectors.device), weighting)

    def logits(self, left: Tensor, right: Tensor) -> Tensor:
        log_odds = (F.cosine_similarity(left, right) - PAIR_CENTER) / self.config.temperature
        return torch.stack([torch.zeros_like(log_odds), log_odds], dim=1)


class PairClassifier(PairCosine):
    """GraphCodeBERT's own recipe. Its head scores pairs afterwards too, and so belongs to the network."""

    def __init__(self, training_set: TrainingSet, head: nn.Module) -> None:
        super().__init__(training_set, 0)
        self.classify = head.forward

    def logits(self, left: Tensor, right: Tensor) -> Tensor:
        return self.classify(left, right)


def make_objective(training_set: TrainingSet, network: GraphCodeBERTForCloneDetection) -> Objective:
    name, hidden_size = training_set.config.objective, network.encoder.hidden_size
    if network.head:
        return PairClassifier(training_set, network.head)
    if name == "contrastive":
        return (Contrastive if training_set.has_problems else PairCosine)(training_set, hidden_size)
    return users_objective(name)(training_set, hidden_size)


def users_objective(name: str) -> type[Objective]:
    """`module.Class`, `module:Class` or `path/to/file.py:Class`."""
    path, _, attribute = name.rpartition(":")
    if str(Path.cwd()) not in sys.path:  # an installed command does not look there by itself
        sys.path.append(str(Path.cwd()))
    try:
        found = runpy.run_path(path).get(attribute) if path.endswith(".py") else pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"--objective {name} cannot be imported: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Objective)):
        raise InputError(f"--objective {name} is not a subclass of clonegraph.training.objectives.Objective")
    return found
