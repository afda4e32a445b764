"""The train split, and the two ways of dealing it into batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clonegraph.errors import InputError
from clonegraph.features.prepared import PreparedData
from clonegraph.source.renaming import Renamer

RENAMED_SHARE = 0.5  # of the variables of a snippet that is renamed
TOO_LITTLE = "too little to train on: it takes two problems with two solutions each, or pairs of both classes"


@dataclass(frozen=True)
class Examples:
    snippets: np.ndarray
    """Indices into the corpus."""
    classes: np.ndarray
    """Snippets of one class are clones. From pairs, a class is a pair of clones; any other side has a negative one."""
    labels: np.ndarray | None = None
    """Set when the snippets are pairs: all the left sides, then all the right ones."""


class TrainingSet:
    def __init__(self, data: PreparedData) -> None:
        self.data, self.config = data, data.config
        split, groups = data.corpus.splits["train"], data.corpus.groups
        dropped = data.features.too_long & self.config.drop_long_snippets
        self.snippets = split.snippets[~dropped[split.snippets]]
        self.dropped = len(split.snippets) - len(self.snippets)
        self.pairs = split.pairs[~dropped[split.pairs[:, :2]].any(axis=1)]
        """[n, 3]: left, right, label."""
        self.has_problems = bool((groups[self.snippets] >= 0).all())
        ordered = self.snippets[np.argsort(groups[self.snippets], kind="stable")]
        problems = np.split(ordered, np.flatnonzero(np.diff(groups[ordered])) + 1) if self.has_problems else []
        self.problems = [solutions for solutions in problems if len(solutions) > 1]
        """The solutions of each problem that has several."""

    @cached_property
    def renamer(self) -> Renamer:
        return Renamer(self.data.parsed.select(["tokens", "variables"]).take(self.snippets))

    def problem_batches(self, rng: np.random.Generator, size: int, solutions: int) -> Iterator[Examples]:
        """Up to `size` snippets: some problems, each with up to so many `solutions`. A class indexes `problems`."""
        if not self.has_problems:
            raise InputError("this objective learns from problems, but the data has only pairs; use pair_batches in it")
        if len(self.problems) < 2:
            raise InputError(TOO_LITTLE)
        each = min(solutions, max(size // 2, 2))
        decks = [_deal(members, each, rng) for members in self.problems]

        def batches(problems: np.ndarray) -> Iterator[Examples]:
            for chosen in _deal(problems, max(size // each, 2), rng):
                hands = [next(decks[problem]) for problem in chosen]
                yield Examples(np.concatenate(hands), np.repeat(chosen, [len(hand) for hand in hands]))

        firsts, sizes = np.array([(members[0], len(members)) for members in self.problems]).T
        return self._by_source(batches, firsts, sizes, rng)

    def pair_batches(self, rng: np.random.Generator, size: int) -> Iterator[Examples]:
        """Up to `size` labelled pairs."""
        if len(np.unique(self.pairs[:, 2])) < 2:
            raise InputError(TOO_LITTLE)

        def batches(pairs: np.ndarray) -> Iterator[Examples]:
            for rows in _deal(pairs, size, rng):
                left, right, labels = self.pairs[rows].T
                classes = np.where(np.tile(labels, 2) == 1, np.tile(rows, 2), -1 - np.arange(2 * len(rows)))
                yield Examples(np.concatenate([left, right]), classes, labels.astype(np.int64))

        return self._by_source(batches, self.pairs[:, 0], np.ones(len(self.pairs)), rng)

    def _by_source(
        self,
        batches: Callable[[np.ndarray], Iterator[Examples]],
        snippets: np.ndarray,
        sizes: np.ndarray,
        rng: np.random.Generator,
    ) -> Iterator[Examples]:
        """A batch comes from one source, or telling sources apart would pass for telling problems apart.

        A source is drawn by the fourth root of its size, so that large ones do not drown small ones.
        """
        source = self.data.corpus.sources[snippets]
        present = np.unique(source)
        streams = [batches(np.flatnonzero(source == each)) for each in present]
        weights = np.bincount(source, sizes)[present] ** 0.25
        while True:
            yield next(streams[rng.choice(len(streams), p=weights / weights.sum()) if len(streams) > 1 else 0])


def _deal(items: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Hands of up to `count` distinct items, shuffling again when too few are left."""
    count = min(count, len(items))
    while True:
        yield from rng.permutation(items)[: len(items) // count * count].reshape(-1, count)
