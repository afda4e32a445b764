"""From the encoder's output to the stored vector: three parts side by side, each scaled by its share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from clonegraph.features.model_input import LANGUAGE
from clonegraph.model.familiarity import Familiarity
from clonegraph.model.lexical import LexicalModel
from clonegraph.model.whitening import Whitening
from clonegraph.model.words import WordModel


@dataclass(frozen=True)
class EmbeddingHead:
    """The dot product of two vectors is the mean of the parts' cosines, weighted by their shares."""

    whitening: Whitening
    lexical: LexicalModel | None = None
    words: WordModel | None = None
    lexical_share: float = 0.5
    """Of what the words leave. The encoder has the rest."""
    word_share: float = 0.2
    familiarity: Familiarity = Familiarity()  # noqa: RUF009

    @property
    def size(self) -> int:
        return sum(self._widths.values())

    @property
    def parts(self) -> dict[str, slice]:
        """Where each lies in a vector, if there are several."""
        ends = np.cumsum(list(self._widths.values())).tolist()
        parts = {name: slice(end - width, end) for (name, width), end in zip(self._widths.items(), ends, strict=True)}
        return parts if len(parts) > 1 else {}

    @property
    def _widths(self) -> dict[str, int]:
        others = {"lexical": self.lexical, "words": self.words}
        return {"encoder": len(self.whitening.matrix)} | {name: part.size for name, part in others.items() if part}

    def without_encoder(self, parsed: pa.Table) -> tuple[list[Tensor], np.ndarray]:
        """All that needs no encoder: the other parts, and the scale of every dimension."""
        parts, lengths, unknown_shares = [], np.ones(1, np.float32), np.zeros(len(parsed))
        if self.lexical:
            vectors, unknown_shares = self.lexical(parsed)
            parts, lengths = [vectors], self.lexical.hubness(vectors).numpy()
        return parts + ([self.words(parsed)] if self.words else []), self.scales(parsed, unknown_shares) * lengths

    def join(self, parsed: pa.Table, pooled: Tensor, others: list[Tensor], scales: np.ndarray) -> np.ndarray:
        return torch.cat([self.whitening(pooled, parsed[LANGUAGE].to_pylist()), *others], 1).numpy() * scales

    def scales(self, parsed: pa.Table, unknown_shares: np.ndarray) -> np.ndarray:
        """[snippets, size]"""
        leaning, factor = self.familiarity(parsed, unknown_shares)
        words = self.word_share + leaning * max(self.familiarity.unfamiliar_word_share - self.word_share, 0)
        words, lexical = words * bool(self.words), self.lexical_share * bool(self.lexical)
        shares = {"encoder": (1 - words) * (1 - lexical), "lexical": (1 - words) * lexical, "words": words}
        scales = np.sqrt(np.stack([shares[name] * factor for name in self._widths], axis=1))
        return scales.astype(np.float32).repeat(list(self._widths.values()), axis=1)

    def tensors(self) -> dict[str, Tensor]:
        numbers = {"lexical_share": self.lexical_share, "word_share": self.word_share, **vars(self.familiarity)}
        tensors = {name: torch.tensor(value, dtype=torch.float64) for name, value in numbers.items()}
        for part in (self.whitening, self.lexical, self.words):
            tensors |= part.tensors() if part else {}
        return tensors

    @classmethod
    def from_tensors(cls, stored: dict[str, Tensor]) -> "EmbeddingHead":
        """What version 1 lacks takes its default, which leaves the vectors as they were."""

        def numbers(*names: str) -> dict[str, Any]:
            return {name: stored[name].item() for name in names if name in stored}

        return cls(
            Whitening.from_tensors(stored),
            LexicalModel.from_tensors(stored) if "terms" in stored else None,
            WordModel.from_tensors(stored) if "word_size" in stored else None,
            familiarity=Familiarity(**numbers(*vars(Familiarity()))),
            **numbers("lexical_share", "word_share"),
        )


def part_vectors(vectors: np.ndarray, part: slice) -> np.ndarray:
    """One part alone, at length 1."""
    return vectors[:, part] / np.maximum(np.linalg.norm(vectors[:, part], axis=1, keepdims=True), 1e-12)
