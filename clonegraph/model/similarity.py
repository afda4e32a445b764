"""How alike two vectors are: their dot product, or the pair head's log-odds."""

from copy import deepcopy

import numpy as np
import torch

from clonegraph.model.network import PairHead

HEAD_CELLS = 1 << 21  # of the head's hidden layer, held at once
PAIR_BLOCK = 1024
CELLS_PER_PAIR, MOST_CELLS = 100, 1 << 25  # when one matrix product is faster than gathering each pair, and fits


class Similarity:
    def __init__(self, head: PairHead | None = None) -> None:
        self.head = head and deepcopy(head).requires_grad_(False)

    def of_rows(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """[n, d], [n, d] -> [n]"""
        if self.head is None:
            return np.einsum("ij,ij->i", left, right)
        return self.head.log_odds(self._tensor(left), self._tensor(right)).cpu().numpy()

    def of_pairs(self, vectors: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """[snippets, d], [n, 2 or more] -> [n]"""
        if self.head is None and len(vectors) ** 2 <= min(CELLS_PER_PAIR * len(pairs), MOST_CELLS):
            return (vectors @ vectors.T)[pairs[:, 0], pairs[:, 1]]
        blocks = np.array_split(pairs, len(pairs) // PAIR_BLOCK + 1)
        return np.concatenate([self.of_rows(vectors[block[:, 0]], vectors[block[:, 1]]) for block in blocks])

    def matrix(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """[n, d], [m, d] -> [n, m]"""
        if self.head is None:
            return left @ right.T
        return self.head.all_log_odds(self._tensor(left), self._tensor(right), HEAD_CELLS).cpu().numpy()

    def _tensor(self, vectors: np.ndarray) -> torch.Tensor:
        assert self.head
        return torch.tensor(vectors, device=self.head.dense.weight.device)
