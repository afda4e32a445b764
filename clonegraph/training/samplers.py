"""What each step learns from. The stream depends on the seed alone, so every rank and every resumed run sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.features.prepared import Prepared
from clonegraph.training.renaming import Renamer


@dataclass(frozen=True)
class Examples:
    snippets: np.ndarray
    classes: np.ndarray
    """Snippets of one class are clones. From pairs, a class is the two sides of a pair of clones."""
    labels: np.ndarray | None = None
    """Set when the snippets are pairs: all the left sides, then all the right ones."""


class TrainingSet:
    """Solutions grouped by problem, or labelled pairs when the objective or the data has no use for groups."""

    def __init__(self, prepared: Prepared, config: Config) -> None:
        corpus, self.prepared, self.config = prepared.corpus, prepared, config
        split = corpus.splits["train"]
        dropped = prepared.features.too_long & config.drop_long_snippets
        self.snippets = split.snippets[~dropped[split.snippets]]
        self.dropped = len(split.snippets) - len(self.snippets)
        self.pairs = split.pairs[~dropped[split.pairs[:, :2]].any(axis=1)]
        self.groups = corpus.groups
        self.by_problem = config.objective == "contrastive" and bool((self.groups[self.snippets] >= 0).all())
        self.problems: list[np.ndarray] = []
        if self.by_problem:
            ordered = self.snippets[np.argsort(self.groups[self.snippets], kind="stable")]
            problems = np.split(ordered, np.flatnonzero(np.diff(self.groups[ordered])) + 1)
            self.problems = [solutions for solutions in problems if len(solutions) > 1]
        if len(self.problems if self.by_problem else np.unique(self.pairs[:, 2])) < 2:
            raise InputError(
                "too little to train on: it takes two problems with two solutions each, or pairs of both classes"
            )

    @cached_property
    def rename(self) -> Renamer:
        return Renamer(self.prepared.parsed, self.snippets)

    @cached_property
    def batch_size(self) -> int:
        """As dealt, which is less than was asked for when problems, solutions or pairs are few."""
        first = next(iter(self))
        return len(first.snippets if first.labels is None else first.labels)

    @property
    def steps_per_epoch(self) -> float:
        return max(len(self.snippets if self.by_problem else self.pairs) / self.batch_size, 1)

    def class_weights(self, device: torch.device) -> torch.Tensor | None:
        weights = self.prepared.corpus.class_weights
        return torch.tensor(weights, device=device) if weights else None

    def __iter__(self) -> Iterator[Examples]:
        rng = np.random.default_rng(self.config.seed)
        return self._problem_batches(rng) if self.by_problem else self._pair_batches(rng)

    def _problem_batches(self, rng: np.random.Generator) -> Iterator[Examples]:
        each = min(self.config.solutions_per_problem, max(self.config.batch_size // 2, 2))
        solutions = [_deal(members, min(each, len(members)), rng) for members in self.problems]
        count = min(max(self.config.batch_size // each, 2), len(self.problems))
        for problems in _deal(np.arange(len(self.problems)), count, rng):
            hands = [next(solutions[problem]) for problem in problems]
            yield Examples(np.concatenate(hands), np.repeat(problems, [len(hand) for hand in hands]))

    def _pair_batches(self, rng: np.random.Generator) -> Iterator[Examples]:
        for rows in _deal(np.arange(len(self.pairs)), min(self.config.batch_size, len(self.pairs)), rng):
            left, right, labels = self.pairs[rows].T
            classes = np.where(labels == 1, rows, -1)
            yield Examples(np.concatenate([left, right]), np.tile(classes, 2), labels.astype(np.int64))


def _deal(items: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Hands of `count` distinct items, shuffling again when too few are left."""
    while True:
        yield from rng.permutation(items)[: len(items) // count * count].reshape(-1, count)
