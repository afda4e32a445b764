"""Shrink the directions in which solutions of one problem differ. They are mostly style, on any problem."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

SHRINKAGE = 2.0  # times the mean variance, added in every direction
CENTER_PRIOR = 10  # a language with few vectors keeps near the mean of all


@dataclass(frozen=True)
class Whitening:
    center: Tensor  # [size]
    matrix: Tensor  # [size, size]
    language_centers: dict[str, Tensor] = field(default_factory=dict)
    """Each language is centred by itself, so that two programs are not alike for being in the same one."""

    @classmethod
    def none(cls, size: int) -> "Whitening":
        return cls(torch.zeros(size), torch.eye(size))

    @classmethod
    def fit(cls, vectors: Tensor, classes: Tensor, languages: Sequence[str]) -> "Whitening":
        """Vectors with equal `classes` are clones; those with a negative one are left out."""
        if not (known := classes >= 0).any():
            return cls.none(vectors.shape[1])
        vectors, names = F.normalize(vectors[known]), np.array(languages)[known.numpy()]
        center, centers, identity = vectors.mean(0), {}, torch.eye(vectors.shape[1])
        for name in sorted(set(names)) if len(set(names)) > 1 else ():
            own = vectors[torch.from_numpy(names == name)]
            centers[str(name)] = (own.sum(0) + CENTER_PRIOR * center) / (len(own) + CENTER_PRIOR)
        vectors = cls(center, identity, centers).centred(vectors, names.tolist())
        covariance = covariance_within(vectors, classes[known])
        covariance += identity * (SHRINKAGE * covariance.diagonal().mean() + 1e-9)
        matrix = torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), identity, upper=False).T
        return cls(center, (matrix / matrix.abs().max()).half().float().contiguous(), centers)

    def centred(self, vectors: Tensor, languages: Sequence[str]) -> Tensor:
        if not self.language_centers:
            return F.normalize(vectors) - self.center
        return F.normalize(vectors) - torch.stack([self.language_centers.get(name, self.center) for name in languages])

    def __call__(self, vectors: Tensor, languages: Sequence[str]) -> Tensor:
        return F.normalize(self.centred(vectors, languages) @ self.matrix)

    def tensors(self, prefix: str = "") -> dict[str, Tensor]:
        centers = {f"{prefix}center.{name}": center for name, center in self.language_centers.items()}
        return {f"{prefix}center": self.center, f"{prefix}matrix": self.matrix.half(), **centers}

    @classmethod
    def from_tensors(cls, stored: dict[str, Tensor], prefix: str = "") -> "Whitening":
        centers = {key.partition(".")[2]: value for key, value in stored.items() if key.startswith(f"{prefix}center.")}
        return cls(stored[f"{prefix}center"], stored[f"{prefix}matrix"].float(), centers)


def covariance_within(vectors: Tensor, classes: Tensor) -> Tensor:
    """Of each vector about the mean of its class."""
    _, classes, sizes = classes.unique(return_inverse=True, return_counts=True)
    means = vectors.new_zeros(len(sizes), vectors.shape[1]).index_add_(0, classes, vectors) / sizes[:, None]
    deviations = vectors - means[classes]
    return deviations.T @ deviations / len(vectors)
