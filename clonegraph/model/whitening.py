"""Shrink the directions in which solutions of one problem differ. They are mostly style, on any problem."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

SHRINKAGE = 2.0  # times the mean variance, added in every direction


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

    def tensors(self, prefix: str = "") -> dict[str, Tensor]:
        return {f"{prefix}center": self.center, f"{prefix}matrix": self.matrix.half()}

    @classmethod
    def from_tensors(cls, stored: dict[str, Tensor], prefix: str = "") -> "Whitening":
        return cls(stored[f"{prefix}center"], stored[f"{prefix}matrix"].float())
