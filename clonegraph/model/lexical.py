"""The lexical model: a learned vector for each common term, added up over a snippet's terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from clonegraph.features import ragged
from clonegraph.features.model_input import LANGUAGE
from clonegraph.features.terms import TERMS, TERMS_VERSION, find_terms
from clonegraph.model.whitening import Whitening

HUB_FROM = 0.86  # times the usual spread of a training snippet's similarities to the others


@dataclass(frozen=True)
class TermTable:
    """Other terms are left out: given random vectors, they made the boilerplate of an unseen language dominate."""

    terms: np.ndarray  # [known]
    vectors: Tensor  # [known, size]
    version: int = TERMS_VERSION

    def __call__(self, parsed: pa.Table) -> tuple[Tensor, np.ndarray]:
        """[snippets, size], and the share of each snippet's terms that the table lacks."""
        sums, unknown = [], []
        for terms, counts in find_terms(parsed, self.version):
            rows, known = self.look_up(terms, counts)
            sums.append(self.add_up(rows, known))
            unknown.append(1 - known / np.maximum(counts, 1))
        return torch.cat(sums), np.concatenate(unknown)

    def look_up(self, terms: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table's rows for those of the terms that it has, and how many of them each snippet has."""
        rows = self._row_of[terms]
        return ragged.keep(rows, counts, rows >= 0)

    def add_up(self, rows: np.ndarray, counts: np.ndarray) -> Tensor:
        begins = ragged.offsets(counts)[:-1].astype(rows.dtype)
        return F.embedding_bag(torch.from_numpy(rows), self.vectors, torch.from_numpy(begins), mode="sum")

    @cached_property
    def _row_of(self) -> np.ndarray:
        rows = np.full(TERMS, -1, np.int32)
        rows[self.terms] = np.arange(len(self.terms))
        return rows


@dataclass(frozen=True)
class HubnessPenalty:
    """Some snippets, plain input-and-print code above all, are close to everything. Their vectors are shortened."""

    moments: Tensor  # [size, size] of the training vectors, scaled so that a snippet past 1 counts as a hub

    @classmethod
    def fit(cls, vectors: Tensor) -> "HubnessPenalty":
        moments = vectors.T @ vectors / len(vectors)
        return cls(moments / (HUB_FROM**2 * moments.square().sum() + 1e-12))

    def __call__(self, vectors: Tensor) -> Tensor:
        """[snippets, 1]: the length that each is given, at most 1."""
        mean_square_similarity = ((vectors @ self.moments) * vectors).sum(1, keepdim=True)
        return mean_square_similarity.clamp(min=1) ** -0.25


@dataclass(frozen=True)
class LexicalModel:
    table: TermTable
    whitening: Whitening
    hubness: HubnessPenalty

    @property
    def size(self) -> int:
        return self.table.vectors.shape[1]

    def __call__(self, parsed: pa.Table) -> tuple[Tensor, np.ndarray]:
        sums, unknown_shares = self.table(parsed)
        has_terms = sums.any(1, keepdim=True)  # or all with no known term would be alike
        return self.whitening(sums, parsed[LANGUAGE].to_pylist()) * has_terms, unknown_shares

    def tensors(self) -> dict[str, Tensor]:
        table = {"terms": torch.from_numpy(self.table.terms), "term_vectors": self.table.vectors.half()}
        table["terms_version"] = torch.tensor(self.table.version)
        return table | self.whitening.tensors("lexical_") | {"crowding": self.hubness.moments}

    @classmethod
    def from_tensors(cls, stored: dict[str, Tensor]) -> "LexicalModel":
        table = TermTable(stored["terms"].numpy(), stored["term_vectors"].float(), int(stored.get("terms_version", 1)))
        return cls(table, Whitening.from_tensors(stored, "lexical_"), HubnessPenalty(stored["crowding"]))
