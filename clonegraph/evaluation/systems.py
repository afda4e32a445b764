"""What is evaluated: a model, each of its parts and the baselines, all scoring the same snippets by their indices."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from clonegraph.errors import InputError
from clonegraph.evaluation import tfidf
from clonegraph.evaluation.evaluation_set import EvaluationSet
from clonegraph.metrics import best_threshold
from clonegraph.model.calibration import Calibration

if TYPE_CHECKING:
    from clonegraph.runs import Run

PAIRS_AT_ONCE = 2048
MANY_SNIPPETS = 8000  # from here, scikit-learn's faster sparse product repays the time to import it
COMMON_SHARE = 1 / 10  # a term in more of the snippets than this is multiplied faster as a dense column


class System(ABC):
    name: str
    scores: np.ndarray  # of the evaluation set's pairs
    cut: float = math.nan  # a pair is flagged when its score is at least this; NaN if no data could set it

    @abstractmethod
    def pair_scores(self, pairs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def matrix(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The scores of some snippets against some others."""

    @property
    def has_threshold(self) -> bool:
        return not math.isnan(self.cut)

    @property
    def threshold(self) -> float:
        """`cut` as users know it."""
        return self.cut

    def verdicts(self, scores: np.ndarray) -> np.ndarray:
        """1 for a clone and 0 otherwise, or NaN with no threshold."""
        return np.where(self.has_threshold, scores >= self.cut, np.nan)


class Model(System):
    """A run at its own threshold, or a plain pretrained model at the best one on the data's validation split."""

    def __init__(self, name: str, run: "Run", eval_set: EvaluationSet) -> None:
        self.name, self.run, self.eval_set = name, run, eval_set
        self.vectors = self._embed(eval_set.snippets)
        self.scores = self.pair_scores(eval_set.pairs)
        self.calibration = run.calibration if run.is_trained else self._calibrate()
        if self.calibration:
            self.cut = self._lowest_flagged_score()

    def pair_scores(self, pairs: np.ndarray) -> np.ndarray:
        return self.run.embedder.similarity.of_pairs(self.vectors, pairs)

    def matrix(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.run.embedder.similarity.matrix(self.vectors[rows], self.vectors[columns])

    @property
    def threshold(self) -> float:
        return float(self.calibration.threshold) if self.calibration else math.nan

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return self.calibration.probability(scores) if self.calibration else np.full(len(scores), np.nan)

    def parts(self) -> dict[str, "ModelPart"]:
        return {name: ModelPart(self, name) for name in self.run.embedder.parts}

    def _embed(self, snippets: np.ndarray) -> np.ndarray:
        corpus = self.eval_set.corpus
        first: dict[tuple[str, str], int] = {}  # a table may hold the same code under several ids
        texts = zip(*(corpus.snippets[name].take(snippets).to_pylist() for name in ("code", "language")), strict=True)
        distinct, copy_of = np.unique([first.setdefault(text, i) for i, text in enumerate(texts)], return_inverse=True)
        vectors = self.run.embedder.embed_corpus(corpus, snippets[distinct])[copy_of]
        if not np.isfinite(vectors).all():
            raise InputError(f"{self.name} gives vectors that are not finite; its weights are damaged or diverged")
        return vectors

    def _calibrate(self) -> Calibration | None:
        if not (tuning := self.eval_set.tuning):
            return None
        scores, labels = self.scores, self.eval_set.pairs[:, 2]
        if self.eval_set.split != "validation":
            scores = self.run.embedder.similarity.of_pairs(self._embed(tuning.snippets), tuning.pairs)
            labels = tuning.pairs[:, 2]
        unrelated = scores[labels == 0]
        return Calibration.fit(
            scores, labels, [(unrelated, len(unrelated))], self.run.config.search_false_positive_rate
        )

    def _lowest_flagged_score(self) -> float:
        """Bisect the calibration. Measures then work on raw scores, which do not saturate into ties near 0 and 1."""
        high = np.float32(2 * np.abs(self.scores).max() + 1)
        low = -high
        while low < (middle := (low + high) / 2) < high:
            low, high = (low, middle) if self.probability(np.array([middle]))[0] >= self.threshold else (middle, high)
        return float(high)


class ModelPart(System):
    """The cosine of one slice of a model's vectors, at the threshold that training recorded for it, if any."""

    def __init__(self, model: Model, name: str) -> None:
        from clonegraph.model.embedding_head import part_vectors  # it takes torch, which bad input should not wait for

        self.name, self.similarity = f"{name} alone", model.run.embedder.similarity
        self.vectors = part_vectors(model.vectors, model.run.embedder.parts[name])
        self.scores = self.pair_scores(model.eval_set.pairs)
        self.cut = float(np.float32(model.run.info.get("part_thresholds", {}).get(name, math.nan)))

    def pair_scores(self, pairs: np.ndarray) -> np.ndarray:
        return self.similarity.of_pairs(self.vectors, pairs)

    def matrix(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.vectors[rows] @ self.vectors[columns].T


class Baseline(System):
    """Cosine similarity of TF-IDF vectors fitted on the train split, at the best threshold on validation."""

    def __init__(self, name: str, terms: tfidf.Terms, fewest: int, eval_set: EvaluationSet) -> None:
        self.name, tuning, labels = name, eval_set.tuning, eval_set.pairs[:, 2]
        parsed = eval_set.corpus.parsed.select(["tokens", "variables"])
        fitted = eval_set.corpus.splits["train"].snippets if eval_set.has_train else eval_set.snippets
        wanted = np.union1d(eval_set.snippets, tuning.snippets) if tuning else eval_set.snippets
        vectors = tfidf.tfidf_vectors(terms, parsed.take(fitted), parsed.take(wanted), fewest)
        self.vectors = vectors[np.searchsorted(wanted, eval_set.snippets)]
        self.scores = scores = self.pair_scores(eval_set.pairs)
        if tuning:
            scores = _cosines(vectors, np.searchsorted(wanted, tuning.snippets)[tuning.pairs[:, :2]])
            labels = tuning.pairs[:, 2]
        if labels.min() < labels.max():
            self.cut = float(np.float32(best_threshold(scores, labels)[0]))

    def pair_scores(self, pairs: np.ndarray) -> np.ndarray:
        return _cosines(self.vectors, pairs)

    def matrix(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        common, rare = self._by_frequency
        if len(common) < MANY_SNIPPETS:
            scores = (rare[rows] @ rare[columns].T).toarray()
        else:
            from sklearn.utils.extmath import safe_sparse_dot

            scores = safe_sparse_dot(rare[rows], rare[columns].T.tocsr(), dense_output=True)
        scores += common[rows] @ common[columns].T
        return scores

    @cached_property
    def _by_frequency(self) -> tuple[np.ndarray, sparse.csr_array]:
        snippets, terms = self.vectors.shape
        holders = np.bincount(self.vectors.indices, minlength=terms)
        is_common = holders > COMMON_SHARE * snippets
        return self.vectors[:, is_common].toarray(), self.vectors[:, ~is_common & (holders > 1)]


def baselines(eval_set: EvaluationSet) -> dict[str, Baseline]:
    """An n-gram that training hardly saw is noise. A word that it never saw is a rare name, the best clue there is."""
    return {
        "baseline": Baseline("TF-IDF", tfidf.token_ngrams, 2, eval_set),
        "word_baseline": Baseline("Word TF-IDF", tfidf.words, 0, eval_set),
    }


def _cosines(vectors: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    pieces = np.split(pairs, range(PAIRS_AT_ONCE, len(pairs), PAIRS_AT_ONCE))
    return np.concatenate([vectors[piece[:, 0]].multiply(vectors[piece[:, 1]]).sum(axis=1) for piece in pieces])
