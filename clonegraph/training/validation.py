"""Everything that is decided on validation: the checkpoint, the lexical share, the thresholds and the calibration."""

import math
import time
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from clonegraph.features import ragged
from clonegraph.metrics import average_precisions_at_r, best_threshold
from clonegraph.model.calibration import Calibration
from clonegraph.model.embedding_head import Space, Whitening
from clonegraph.model.engine import Engine
from clonegraph.model.inference import encode
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.model.similarity import Similarity
from clonegraph.training.lexicon import train_lexicon
from clonegraph.training.samplers import TrainingSet
from clonegraph.training.state import State

LEXICAL_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
MOST_FOR_RANKING = 3000  # snippets: MAP@R and the search threshold compare all with all
MOST_FOR_PAIR_HEAD = 1000
SOLUTIONS_IN_A_SAMPLE = 8  # for each problem, or MAP@R would have little to rank
SCORING_COST, TIME_SHARE = 0.35, 0.05  # of training on a snippet; of the budget


@dataclass(frozen=True)
class Outcome:
    f1: float
    map_at_r: float | None
    vectors: np.ndarray
    space: Space | None

    @property
    def score(self) -> float:
        """What checkpoints are chosen by. MAP@R is the steadier, where there is one."""
        return self.f1 if self.map_at_r is None else self.map_at_r

    @property
    def figures(self) -> dict[str, float | None]:
        return {"validation_f1": self.f1, "validation_map_at_r": self.map_at_r}


class Validator:
    def __init__(self, training: TrainingSet, engine: Engine) -> None:
        prepared, config = training.prepared, training.config
        self.prepared, self.config, self.engine = prepared, config, engine
        corpus = prepared.corpus
        self.split = corpus.splits["validation"]
        self.best: Outcome | None = None
        started = time.monotonic()
        self.lexicon = train_lexicon(training) if config.objective == "contrastive" and config.lexical_size else None
        self.lexicon_seconds = time.monotonic() - started
        self.watched = self._watched(config.validation_snippets or len(self.split.snippets))
        if len(np.unique(self._pairs_among(self.watched)[:, 2])) < 2:
            self.watched = self.split.snippets

    def is_affordable(self, state: State, batch_size: int) -> bool:
        """Validating along the way may take only a small share of a time budget."""
        seconds = len(self.watched) * state.seconds / (state.step * batch_size) * SCORING_COST
        return seconds * (self.config.num_validations - 1) <= TIME_SHARE * 60 * (self.config.max_minutes or math.inf)

    def keep_if_best(self, network: GraphCodeBERTForCloneDetection, state: State) -> Outcome:
        outcome = self._measure(network, state.recent, self.watched)
        if outcome.score >= state.best_score:
            state.keep_as_best(network, outcome.score)
            self.best = outcome
        return outcome

    def return_to_best(self, network: GraphCodeBERTForCloneDetection, state: State) -> Outcome:
        """Load the best checkpoint, and give its outcome on the whole split."""
        state.return_to_best(network)
        if self.best and len(self.watched) == len(self.split.snippets):
            return self.best
        return self._measure(network, state.recent, self.split.snippets)

    def _watched(self, most: int) -> np.ndarray:
        snippets, pairs = self.split.snippets, self.split.pairs
        if most < len(snippets) and self.prepared.corpus.groups[snippets[0]] < 0:
            return np.unique(np.random.default_rng(self.config.seed).permutation(pairs)[: most // 2, :2])
        return snippets[self._sample(snippets, most)]

    def _sample(self, snippets: np.ndarray, most: int) -> np.ndarray:
        """Up to `most` places in `snippets`, from no more problems than leaves each of them several solutions."""
        rng, groups = np.random.default_rng(self.config.seed), self.prepared.corpus.groups[snippets]
        places = rng.permutation(len(snippets))
        if most < len(snippets):
            problems = rng.permutation(np.unique(groups))[: max(most // SOLUTIONS_IN_A_SAMPLE, 2)]
            places = places[np.isin(groups[places], problems)]
        return np.sort(places[:most])

    def _pairs_among(self, snippets: np.ndarray) -> np.ndarray:
        """The validation pairs with both sides among `snippets`, as places in that array."""
        pairs = self.split.pairs[np.isin(self.split.pairs[:, :2], snippets).all(axis=1)]
        return np.column_stack([np.searchsorted(snippets, pairs[:, :2]), pairs[:, 2]])

    def _measure(
        self, network: GraphCodeBERTForCloneDetection, recent: dict[str, Tensor], snippets: np.ndarray
    ) -> Outcome:
        corpus, pairs = self.prepared.corpus, self._pairs_among(snippets)
        parsed, compare = corpus.parsed.take(snippets), Similarity(network.head)
        pooled = encode(deepcopy(network).for_scoring(self.engine), self.engine, self.prepared.features, snippets)
        has_tokens = (ragged.lengths(parsed["tokens"]) > 0)[:, None]
        ranked = self._sample(snippets, MOST_FOR_RANKING)
        groups = corpus.groups[snippets[ranked]]
        can_rank = not network.head and len(set(groups[groups >= 0])) < np.count_nonzero(groups >= 0)

        def outcome(raw: Tensor, space: Space | None) -> Outcome:
            vectors = raw.numpy() * has_tokens
            f1 = best_threshold(compare.of_pairs(vectors, pairs), pairs[:, 2])[1]
            precisions = average_precisions_at_r(compare.matrix, vectors[ranked], groups) if can_rank else None
            return Outcome(f1, None if precisions is None else float(np.nanmean(precisions)), vectors, space)

        if network.head:
            return outcome(pooled, None)
        whitening = Whitening.none(pooled.shape[1])
        if recent:
            whitening = Whitening.fit(recent["vectors"].cpu(), recent["classes"].cpu())
        spaces = [Space(whitening, self.lexicon, share) for share in (LEXICAL_SHARES if self.lexicon else (0,))]
        lexical = spaces[0].lexical(parsed)
        outcomes = (outcome(space.join(pooled, lexical), space) for space in spaces)
        return max(outcomes, key=lambda each: each.score)

    def calibrate(self, network: GraphCodeBERTForCloneDetection, outcome: Outcome) -> Calibration:
        """`outcome` is of the whole split."""
        compare, pairs = Similarity(network.head), self._pairs_among(self.split.snippets)
        similarities = compare.of_pairs(outcome.vectors, pairs)
        non_clones = similarities[pairs[:, 2] == 0]
        chosen = self._sample(self.split.snippets, MOST_FOR_PAIR_HEAD if network.head else MOST_FOR_RANKING)
        groups, vectors = self.prepared.corpus.groups[self.split.snippets[chosen]], outcome.vectors[chosen]
        if (different := np.triu(groups[:, None] != groups)).any():
            non_clones = compare.matrix(vectors, vectors)[different]
        return Calibration.fit(similarities, pairs[:, 2], non_clones, self.config.search_false_positive_rate)
