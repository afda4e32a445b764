"""From the encoder's output to the stored vector: whitened, and side by side with the lexical model's."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from clonegraph.model.lexical import LexicalModel
from clonegraph.model.whitening import Whitening


@dataclass(frozen=True)
class EmbeddingHead:
    whitening: Whitening
    lexical: LexicalModel | None = None
    lexical_share: float = 0.5

    @classmethod
    def fit(cls, width: int, recent: dict[str, Tensor], lexical: LexicalModel | None) -> "EmbeddingHead":
        """`recent` holds the latest training vectors and their classes."""
        whitening = Whitening.fit(recent["vectors"].cpu(), recent["classes"].cpu()) if recent else Whitening.none(width)
        return cls(whitening, lexical)

    @property
    def size(self) -> int:
        return len(self.whitening.matrix) + (self.lexical.size if self.lexical else 0)

    @property
    def parts(self) -> dict[str, slice]:
        width = len(self.whitening.matrix)
        return {"encoder": slice(0, width), "lexical": slice(width, self.size)} if self.lexical else {}

    def lexical_parts(self, parsed: pa.Table) -> Tensor | None:
        return self.lexical(parsed) if self.lexical else None

    def join(self, parsed: pa.Table, pooled: Tensor, lexical: Tensor | None) -> Tensor:
        """Vectors whose dot product is the weighted mean of the parts' cosines, less the hubness penalty."""
        encoded, share = self.whitening(pooled), self.lexical_share
        if self.lexical is None or lexical is None:
            return encoded
        return torch.cat([encoded * (1 - share) ** 0.5, lexical * share**0.5], 1).mul_(self.lexical.hubness(lexical))

    def reshared(self, vectors: np.ndarray, share: float) -> np.ndarray:
        """This head's vectors as they would be with another `lexical_share`."""
        scales = np.ones(self.size, np.float32)
        scales[self.parts["encoder"]] = ((1 - share) / (1 - self.lexical_share)) ** 0.5
        scales[self.parts["lexical"]] = (share / self.lexical_share) ** 0.5
        return vectors * scales

    def tensors(self) -> dict[str, Tensor]:
        tensors = self.whitening.tensors()
        if self.lexical:
            tensors |= self.lexical.tensors() | {"lexical_share": torch.tensor(self.lexical_share, dtype=torch.float64)}
        return tensors

    @classmethod
    def from_tensors(cls, stored: dict[str, Tensor]) -> "EmbeddingHead":
        if "terms" not in stored:
            return cls(Whitening.from_tensors(stored))
        return cls(Whitening.from_tensors(stored), LexicalModel.from_tensors(stored), stored["lexical_share"].item())


def part_vectors(vectors: np.ndarray, part: slice) -> np.ndarray:
    """One part alone, at length 1."""
    return vectors[:, part] / np.maximum(np.linalg.norm(vectors[:, part], axis=1, keepdims=True), 1e-12)
