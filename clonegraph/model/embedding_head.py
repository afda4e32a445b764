"""The vector space of a contrastive run: the encoder's output and a lexical part, each whitened, side by side.

All of it is fitted on the train split. Whitening shrinks the directions in which solutions of one problem differ,
which are mostly style, and that carries over to problems never seen.
"""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional as F

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.model.lexical import TermTable

SPACE_FILE = "space.safetensors"
SHRINKAGE = 2.0  # times the mean variance, added in every direction
CROWDED_FROM = 0.86  # times the usual spread of a training snippet's similarities to the others


@dataclass(frozen=True)
class Whitening:
    center: Tensor  # [size]
    matrix: Tensor  # [size, size]

    @classmethod
    def none(cls, size: int) -> "Whitening":
        return cls(torch.zeros(size), torch.eye(size))

    @classmethod
    def fit(cls, vectors: Tensor, classes: Tensor) -> "Whitening":
        """Vectors with equal `classes` are clones; those with a negative one are left out."""
        if not (known := classes >= 0).any():
            return cls.none(vectors.shape[1])
        vectors = F.normalize(vectors[known])
        _, classes, sizes = classes[known].unique(return_inverse=True, return_counts=True)
        means = vectors.new_zeros(len(sizes), vectors.shape[1]).index_add_(0, classes, vectors) / sizes[:, None]
        deviations, identity = vectors - means[classes], torch.eye(vectors.shape[1])
        covariance = deviations.T @ deviations / len(vectors)
        covariance += identity * (SHRINKAGE * covariance.diagonal().mean() + 1e-9)
        matrix = torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), identity, upper=False).T
        return cls(vectors.mean(0), (matrix / matrix.abs().max()).half().float().contiguous())

    def __call__(self, vectors: Tensor) -> Tensor:
        return F.normalize((F.normalize(vectors) - self.center) @ self.matrix)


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
class Lexicon:
    table: TermTable
    whitening: Whitening
    crowding: Crowding

    def __call__(self, parsed: pa.Table) -> Tensor:
        sums = self.table(parsed)
        return self.whitening(sums) * sums.any(1, keepdim=True)  # or all with no known term would be alike


@dataclass(frozen=True)
class Space:
    whitening: Whitening
    lexicon: Lexicon | None = None
    lexical_share: float = 0.0

    def lexical(self, parsed: pa.Table) -> Tensor | None:
        return self.lexicon(parsed) if self.lexicon else None

    def join(self, pooled: Tensor, lexical: Tensor | None) -> Tensor:
        """Vectors whose dot product is the weighted mean of the two parts' cosines, less where they are crowded."""
        encoded, share = self.whitening(pooled), self.lexical_share
        if self.lexicon is None or lexical is None:
            return encoded
        return torch.cat([encoded * (1 - share) ** 0.5, lexical * share**0.5], 1).mul_(self.lexicon.crowding(lexical))

    @property
    def size(self) -> int:
        return len(self.whitening.center) + (len(self.lexicon.whitening.center) if self.lexicon else 0)

    def save(self, folder: Path) -> None:
        tensors = {"center": self.whitening.center, "matrix": self.whitening.matrix.half()}
        if self.lexicon:
            tensors |= {
                "terms": torch.from_numpy(self.lexicon.table.terms),
                "term_vectors": self.lexicon.table.vectors.half(),
                "lexical_center": self.lexicon.whitening.center,
                "lexical_matrix": self.lexicon.whitening.matrix.half(),
                "crowding": self.lexicon.crowding.moments,
                "lexical_share": torch.tensor(self.lexical_share, dtype=torch.float64),
            }
        storage.write_bytes(folder / SPACE_FILE, save(tensors))

    @classmethod
    def load(cls, folder: Path, has_lexicon: bool) -> "Space":
        try:
            stored = load_file(folder / SPACE_FILE)
            whitening = Whitening(stored["center"], stored["matrix"].float())
            if not has_lexicon:
                return cls(whitening)
            lexicon = Lexicon(
                TermTable(stored["terms"].numpy(), stored["term_vectors"].float()),
                Whitening(stored["lexical_center"], stored["lexical_matrix"].float()),
                Crowding(stored["crowding"]),
            )
            return cls(whitening, lexicon, stored["lexical_share"].item())
        except SafetensorError as error:
            raise InputError(f"{folder / SPACE_FILE} is damaged: {error}") from error
        except KeyError as error:
            raise InputError(f"{folder / SPACE_FILE} lacks the tensor {error}") from error
