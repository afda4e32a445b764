"""What is evaluated: trained runs and the lexical baseline, each scoring a trial's snippets by their indices."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from clonegraph.errors import InputError
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.evaluation.tfidf import tfidf_vectors
from clonegraph.metrics import best_threshold

if TYPE_CHECKING:
    from clonegraph.runs import Run

SPARSE_PAIRS_AT_ONCE = 4096
COMMON_SHARE = 1 / 25  # a gram in more of the snippets than this is multiplied faster as a dense column


class System(ABC):
    name: str
    scores: np.ndarray  # of the trial's pairs
    cut: float  # a pair is flagged when its score is at least this
    threshold: float  # the same point as users know it

    @abstractmethod
    def pair_scores(self, pairs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def rows(self, rows: slice) -> np.ndarray:
        """The scores of these snippets against all: [rows, snippets]."""


class Model(System):
    """A trained run, at the threshold that it took from its validation split."""

    def __init__(self, name: str, run: "Run", trial: EvaluationSet) -> None:
        self.name, self.run = name, run
        first: dict[tuple[str, str], int] = {}  # a table may hold the same code under several ids
        texts = zip(trial.table["code"].to_pylist(), trial.languages, strict=True)
        distinct, copy_of = np.unique([first.setdefault(text, i) for i, text in enumerate(texts)], return_inverse=True)
        self.vectors = run.embedder.embed_corpus(trial.corpus, trial.snippets[distinct])[copy_of]
        if not np.isfinite(self.vectors).all():
            raise InputError(f"{name} gives vectors that are not finite; its weights are damaged or diverged")
        self.scores = self.pair_scores(trial.pairs)
        self.threshold = float(run.calibration.threshold)
        self.cut = self._lowest_flagged_score()

    def pair_scores(self, pairs: np.ndarray) -> np.ndarray:
        return self.run.embedder.similarity.of_pairs(self.vectors, pairs)

    def rows(self, rows: slice) -> np.ndarray:
        return self.run.embedder.similarity.matrix(self.vectors[rows], self.vectors)

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return self.run.calibration.probability(scores)

    def _lowest_flagged_score(self) -> float:
        """Bisect the calibration. Measures then work on raw scores, which do not saturate into ties near 0 and 1."""
        high = np.float32(2 * np.abs(self.scores).max() + 1)
        low = -high
        while low < (middle := (low + high) / 2) < high:
            low, high = (low, middle) if self.probability(np.array([middle]))[0] >= self.threshold else (middle, high)
        return float(high)


class Baseline(System):
    """Cosine similarity of TF-IDF vectors fitted on the train split, at the best threshold on validation."""

    name = "TF-IDF"

    def __init__(self, trial: EvaluationSet) -> None:
        splits, tokens = trial.corpus.splits, trial.corpus.parsed["tokens"]
        has_train = "train" in splits and len(splits["train"].snippets) > 0
        has_validation = "validation" in splits and len(np.unique(splits["validation"].pairs[:, 2])) == 2
        fitted = splits["train"].snippets if has_train else trial.snippets
        tuning = splits["validation"].pairs if has_validation else np.empty((0, 3), int)
        self.notes = []
        if not has_train:
            self.notes.append("The data has no train split, so TF-IDF is fitted on the evaluated snippets.")
        if not has_validation:
            self.notes.append("The data has no validation split, so TF-IDF alone gets its best threshold in hindsight.")

        wanted = np.union1d(trial.snippets, tuning[:, :2])
        vectors = tfidf_vectors(tokens.take(fitted), tokens.take(wanted))
        self.vectors = vectors[np.searchsorted(wanted, trial.snippets)]
        self.scores = self.pair_scores(trial.pairs)
        if has_validation:
            self.threshold, _ = best_threshold(_cosines(vectors, np.searchsorted(wanted, tuning[:, :2])), tuning[:, 2])
        else:
            self.threshold, _ = best_threshold(self.scores, trial.pairs[:, 2])
        self.cut = self.threshold = float(np.float32(self.threshold))

    def pair_scores(self, pairs: np.ndarray) -> np.ndarray:
        return _cosines(self.vectors, pairs)

    def rows(self, rows: slice) -> np.ndarray:
        common, rare, rare_by_gram = self._by_frequency
        return common[rows] @ common.T + (rare[rows] @ rare_by_gram).toarray()

    @cached_property
    def _by_frequency(self) -> tuple[np.ndarray, sparse.csr_array, sparse.csr_array]:
        snippets, grams = self.vectors.shape
        is_common = np.bincount(self.vectors.indices, minlength=grams) > COMMON_SHARE * snippets
        rare = self.vectors[:, ~is_common]
        return self.vectors[:, is_common].toarray(), rare, rare.T.tocsr()


def _cosines(vectors: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    pieces = np.split(pairs, range(SPARSE_PAIRS_AT_ONCE, len(pairs), SPARSE_PAIRS_AT_ONCE))
    return np.concatenate([vectors[piece[:, 0]].multiply(vectors[piece[:, 1]]).sum(axis=1) for piece in pieces])
