"""The lexical model: a learned vector for each common term, added up over a snippet's terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from clonegraph.features import ragged
from clonegraph.features.terms import TERMS, find_terms


@dataclass(frozen=True)
class TermTable:
    """Other terms are left out: given random vectors, they made the boilerplate of an unseen language dominate."""

    terms: np.ndarray  # [known]
    vectors: Tensor  # [known, size]

    def __call__(self, parsed: pa.Table) -> Tensor:
        """[snippets, size]"""
        return torch.cat([self.add_up(*self.look_up(*block)) for block in find_terms(parsed)])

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
