"""The vector space of a contrastive run: the encoder's output and a lexical part, each whitened, side by side.

All of it is fitted on the train split. Whitening shrinks the directions in which solutions of one problem differ,
which are mostly style, and that carries over to problems never seen.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional as F

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.features.terms import TERMS, find_terms

SPACE_FILE = "space.safetensors"
BLOCK = 2048  # snippets whose terms are held at once
ENCODER_SHRINKAGE, LEXICAL_SHRINKAGE = 2.0, 2.0
PRIOR_COUNT, PRIOR_RECURRENCE = 5, 0.02  # what is assumed of a term that training saw rarely or never
CROWDED_FROM = 0.86  # times the usual spread of a training snippet's similarities to the others
MOST_FOR_TERMS, MOST_FOR_WHITENING = 100_000, 16_000  # snippets


@dataclass(frozen=True)
class Whitening:
    center: Tensor  # [size]
    matrix: Tensor  # [size, size]

    @classmethod
    def fit(cls, vectors: Tensor, classes: Tensor, shrinkage: float) -> "Whitening":
        vectors = F.normalize(vectors)
        _, classes, sizes = classes.unique(return_inverse=True, return_counts=True)
        means = vectors.new_zeros(len(sizes), vectors.shape[1]).index_add_(0, classes, vectors) / sizes[:, None]
        deviations, identity = vectors - means[classes], torch.eye(vectors.shape[1])
        covariance = deviations.T @ deviations / len(vectors)
        covariance += identity * (shrinkage * covariance.diagonal().mean() + 1e-9)
        matrix = torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), identity, upper=False).T
        return cls(vectors.mean(0), (matrix / matrix.abs().max()).half().float().contiguous())

    def __call__(self, vectors: Tensor) -> Tensor:
        return F.normalize((F.normalize(vectors) - self.center) @ self.matrix)


@dataclass(frozen=True)
class Lexicon:
    """Weighted terms, hashed with signs into a few dimensions, which keeps their dot products roughly as they are."""

    weights: np.ndarray  # [TERMS]
    whitening: Whitening
    graph: bool

    @classmethod
    def fit(cls, parsed: pa.Table, snippets: np.ndarray, classes: np.ndarray, size: int, graph: bool) -> "Lexicon":
        """`snippets` with equal `classes` are clones."""
        order = _whole_classes_first(classes)[:MOST_FOR_TERMS]
        parsed, classes = parsed.take(snippets[order]), classes[order]
        weights = _term_weights(parsed, classes, graph)
        sketches = _sketch(parsed.slice(0, MOST_FOR_WHITENING), weights, size, graph)
        whitening = Whitening.fit(sketches, torch.from_numpy(classes[:MOST_FOR_WHITENING]), LEXICAL_SHRINKAGE)
        return cls(weights, whitening, graph)

    def __call__(self, parsed: pa.Table) -> Tensor:
        return self.whitening(_sketch(parsed, self.weights, len(self.whitening.center), self.graph))


def _whole_classes_first(classes: np.ndarray, run: int = 16) -> np.ndarray:
    """An order of which any prefix holds many classes, with several members each."""
    by_class = np.argsort(classes, kind="stable")
    rank = np.arange(len(classes)) - np.searchsorted(classes[by_class], classes[by_class])
    return by_class[np.argsort(rank // run, kind="stable")]


def _term_weights(parsed: pa.Table, classes: np.ndarray, graph: bool) -> np.ndarray:
    """How much likelier a term is in a clone of a snippet that has it than in any snippet, as a sharpened logarithm."""
    keys = []
    for start in range(0, len(parsed), BLOCK):
        snippet, term = find_terms(parsed.slice(start, BLOCK), graph)
        keys.append(classes[start + snippet].astype(np.int64) * TERMS + term)
    cells, counts = np.unique(np.concatenate(keys), return_counts=True)
    others = np.maximum(np.bincount(classes) - 1, 1)[cells // TERMS]
    holders = np.bincount(cells % TERMS, counts, TERMS) + PRIOR_COUNT
    recurrences = np.bincount(cells % TERMS, counts * (counts - 1) / others, TERMS) + PRIOR_COUNT * PRIOR_RECURRENCE
    ratio = (recurrences / holders) / (holders / (len(parsed) + PRIOR_COUNT))
    return (np.log(np.maximum(ratio, 1.05)) ** 1.25).astype(np.float16)


def _sketch(parsed: pa.Table, weights: np.ndarray, size: int, graph: bool) -> Tensor:
    sketches = np.zeros((len(parsed), size), np.float32)
    for start in range(0, len(parsed), BLOCK):
        snippet, term = find_terms(parsed.slice(start, BLOCK), graph)
        block = sketches[start : start + BLOCK]
        signed = weights[term].astype(np.float32) * (1 - 2 * (term & 1))
        block[:] = np.bincount(snippet * size + (term >> 1) % size, signed, block.size).reshape(block.shape)
    return torch.from_numpy(sketches)


@dataclass(frozen=True)
class Crowding:
    """Some snippets, plain input-and-print code above all, are close to everything. Their vectors are shortened."""

    moments: Tensor  # [size, size] of the training vectors, scaled so that a snippet past 1 counts as crowded

    @classmethod
    def fit(cls, vectors: Tensor) -> "Crowding":
        moments = vectors.T @ vectors / len(vectors)
        return cls(moments / (CROWDED_FROM**2 * moments.square().sum() + 1e-12))

    def __call__(self, vectors: Tensor) -> Tensor:
        """[snippets, 1]: the length that each is given, at most 1."""
        mean_square_similarity = ((vectors @ self.moments) * vectors).sum(1, keepdim=True)
        return mean_square_similarity.clamp(min=1) ** -0.25


@dataclass(frozen=True)
class Space:
    whitening: Whitening
    crowding: Crowding
    lexicon: Lexicon | None
    lexical_share: float

    def __call__(self, pooled: Tensor, parsed: pa.Table) -> Tensor:
        """Vectors whose dot product is the weighted mean of the two parts' cosines, less where they are crowded."""
        return self.join(self.whitening(pooled), self.lexicon(parsed) if self.lexicon else None)

    def join(self, encoded: Tensor, lexical: Tensor | None) -> Tensor:
        parts = [encoded * (1 - self.lexical_share) ** 0.5]
        if lexical is not None:
            parts.append(lexical * self.lexical_share**0.5)
        return torch.cat(parts, dim=1).mul_(self.crowding(encoded))

    @property
    def size(self) -> int:
        return len(self.whitening.center) + (len(self.lexicon.whitening.center) if self.lexicon else 0)

    def save(self, folder: Path) -> None:
        tensors = {
            "center": self.whitening.center,
            "matrix": self.whitening.matrix.half(),
            "crowding": self.crowding.moments,
        }
        if self.lexicon:
            tensors |= {
                "term_weights": torch.from_numpy(self.lexicon.weights),
                "lexical_center": self.lexicon.whitening.center,
                "lexical_matrix": self.lexicon.whitening.matrix.half(),
                "lexical_share": torch.tensor(self.lexical_share, dtype=torch.float64),
            }
        storage.write_bytes(folder / SPACE_FILE, save(tensors))

    @classmethod
    def load(cls, folder: Path, graph: bool) -> "Space":
        try:
            stored = load_file(folder / SPACE_FILE)
        except SafetensorError as error:
            raise InputError(f"{folder / SPACE_FILE} is damaged: {error}") from error
        whitening, crowding = Whitening(stored["center"], stored["matrix"].float()), Crowding(stored["crowding"])
        if "term_weights" not in stored:
            return cls(whitening, crowding, None, 0.0)
        lexical = Whitening(stored["lexical_center"], stored["lexical_matrix"].float())
        return cls(
            whitening, crowding, Lexicon(stored["term_weights"].numpy(), lexical, graph), stored["lexical_share"].item()
        )
