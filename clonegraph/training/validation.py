"""Everything that is decided on validation: the checkpoint, the parts' shares, the thresholds and the calibration."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from clonegraph.data.pool import Part
from clonegraph.data.sampling import sample_pairs
from clonegraph.features.prepared import PreparedData
from clonegraph.metrics import average_precisions_at_r, best_threshold
from clonegraph.model.calibration import Calibration
from clonegraph.model.embedder import Embedder
from clonegraph.model.embedding_head import EmbeddingHead, part_vectors
from clonegraph.model.lexical import LexicalModel
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.model.runtime import Runtime
from clonegraph.model.similarity import Similarity
from clonegraph.training.state import State

LEXICAL_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
MOST_FOR_RANKING = 3000  # snippets of a source: MAP@R and the search threshold compare all with all
MOST_FOR_PAIR_HEAD = 1000
SOLUTIONS_IN_A_SAMPLE = 8  # for each problem, or MAP@R would have little to rank
SCORING_COST, TIME_SHARE = 0.35, 0.05  # of training on a snippet; of the budget

Figures = dict[str, Any]


@dataclass(frozen=True)
class Sample:
    """Some of one source's validation snippets. The other fields are places among those."""

    snippets: np.ndarray
    groups: np.ndarray
    pairs: np.ndarray
    ranked: np.ndarray

    def measure(self, vectors: np.ndarray, similarity: Similarity) -> tuple[float, float | None]:
        """The best F1, and MAP@R if there is anything to rank."""
        f1 = best_threshold(similarity.of_pairs(vectors, self.pairs), self.pairs[:, 2])[1]
        groups = self.groups[self.ranked]
        if similarity.head or len(set(groups[groups >= 0])) == np.count_nonzero(groups >= 0):
            return f1, None
        return f1, float(np.nanmean(average_precisions_at_r(similarity.matrix, vectors[self.ranked], groups)))


@dataclass(frozen=True)
class Outcome:
    head: EmbeddingHead | None
    similarity: Similarity
    samples: list[Sample]
    vectors: list[np.ndarray]  # of each sample
    figures: Figures


class Validator:
    def __init__(self, data: PreparedData, lexical: LexicalModel | None, runtime: Runtime) -> None:
        self.data, self.config, self.lexical, self.runtime = data, data.config, lexical, runtime
        self.best: Outcome | None = None
        self.final = self._samples(self.config.calibration_snippets)
        watched = self._samples(self.config.validation_snippets)
        self.watched = watched if _size(watched) < _size(self.final) else self.final

    def is_affordable(self, state: State, batch_size: int) -> bool:
        """Validating along the way may take only a small share of a time budget."""
        seconds = _size(self.watched) * state.seconds / (state.step * batch_size) * SCORING_COST
        return seconds * (self.config.num_validations - 1) <= TIME_SHARE * 60 * (self.config.max_minutes or math.inf)

    def keep_if_best(self, network: GraphCodeBERTForCloneDetection, state: State, is_last: bool) -> Figures:
        is_only = is_last and not state.best  # with nothing to choose between, go straight to the final sample
        outcome = self._measure(network, state.recent, self.final if is_only else self.watched)
        if (score := _score(outcome.figures)) >= state.best_score:
            state.keep_as_best(network, score)
            self.best = outcome
        return outcome.figures

    def return_to_best(self, network: GraphCodeBERTForCloneDetection, state: State) -> Outcome:
        """Load the best checkpoint, and give its outcome on the final sample."""
        state.return_to_best(network)
        if self.best and self.best.samples is self.final:
            return self.best
        return self._measure(network, state.recent, self.final)

    def calibrate(self, outcome: Outcome) -> Calibration:
        """The search threshold is the strictest that any source asks for."""
        similarity, unrelated = outcome.similarity, []
        for sample, vectors in zip(outcome.samples, outcome.vectors, strict=True):
            chosen = self._choose(sample.groups, MOST_FOR_PAIR_HEAD) if similarity.head else sample.ranked
            groups = sample.groups[chosen]
            if (different := np.triu(groups[:, None] != groups)).any():
                # A snippet that is close to one solution of a problem is close to the others: one piece of evidence.
                evidence = len(chosen) * (len(set(groups)) - 1) // 2
                unrelated.append((similarity.matrix(vectors[chosen], vectors[chosen])[different], evidence))
            else:
                scores = similarity.of_pairs(vectors, sample.pairs[sample.pairs[:, 2] == 0])
                unrelated.append((scores, len(scores)))
        return Calibration.fit(*_scored(outcome), unrelated, self.config.search_false_positive_rate)

    def part_thresholds(self, outcome: Outcome) -> dict[str, float]:
        parts = outcome.head.parts if outcome.head else {}
        return {name: best_threshold(*_scored(outcome, part))[0] for name, part in parts.items()}

    def _samples(self, most: int | None) -> list[Sample]:
        """Up to `most` snippets of each source, or all where so few would lack clones or non-clones."""
        corpus, samples = self.data.corpus, []
        split = corpus.splits["validation"]
        for source in np.unique(corpus.sources[split.snippets]):
            whole = split.snippets[corpus.sources[split.snippets] == source]
            listed, snippets = split.pairs[corpus.sources[split.pairs[:, 0]] == source], whole
            if most and most < len(whole) and corpus.groups[whole[0]] < 0:
                snippets = np.unique(np.random.default_rng(self.config.data_seed).permutation(listed)[: most // 2, :2])
            elif most:
                snippets = whole[self._choose(corpus.groups[whole], most)]
            pairs = listed[np.isin(listed[:, :2], snippets).all(axis=1)]
            if len(np.unique(pairs[:, 2])) < 2:
                snippets, pairs = whole, listed
            elif len(snippets) < len(whole) and corpus.groups[whole[0]] >= 0:  # the listed pairs are no longer balanced
                rng = np.random.default_rng(self.config.data_seed)
                pairs = sample_pairs(Part(snippets), corpus.groups, len(listed), self.config.balance_subsamples, rng)
            places, groups = np.searchsorted(snippets, pairs[:, :2]), corpus.groups[snippets]
            ranked = self._choose(groups, MOST_FOR_RANKING)
            samples.append(Sample(snippets, groups, np.column_stack([places, pairs[:, 2]]), ranked))
        return samples

    def _choose(self, groups: np.ndarray, most: int) -> np.ndarray:
        """Up to `most` places, from no more problems than leaves each several solutions, or all that it has."""
        rng = np.random.default_rng(self.config.data_seed)
        places = rng.permutation(len(groups))
        if most < len(groups):
            problems = rng.permutation(np.unique(groups))
            count = max(int(most / min(SOLUTIONS_IN_A_SAMPLE, len(groups) / len(problems))), 2)
            places = places[np.isin(groups[places], problems[:count])]
        return np.sort(places[:most])

    def _measure(
        self, network: GraphCodeBERTForCloneDetection, recent: dict[str, Tensor], samples: list[Sample]
    ) -> Outcome:
        head = None if network.head else EmbeddingHead.fit(network.encoder.hidden_size, recent, self.lexical)
        embedder = Embedder(self.config, self.data.tokenizer, deepcopy(network), head, self.runtime)
        vectors = [embedder.embed(self.data.parsed.take(sample.snippets)) for sample in samples]

        def figures_of(each_sample: list[np.ndarray], prefix: str = "validation") -> Figures:
            measured = [
                sample.measure(own, embedder.similarity) for sample, own in zip(samples, each_sample, strict=True)
            ]
            figures = _mean_figures(prefix, measured)
            for sample, one in (
                zip(samples, measured, strict=True) if len(samples) > 1 and prefix == "validation" else ()
            ):
                name = self.data.corpus.source_names[self.data.corpus.sources[sample.snippets[0]]]
                figures |= _mean_figures(f"{prefix}/{Path(name).stem}", [one])
            return figures

        if head is None or head.lexical is None:
            return Outcome(head, embedder.similarity, samples, vectors, figures_of(vectors))
        share = max(LEXICAL_SHARES, key=lambda each: _score(figures_of([head.reshared(own, each) for own in vectors])))
        vectors = [head.reshared(own, share) for own in vectors]
        figures = figures_of(vectors)
        for name, part in head.parts.items():
            figures |= figures_of([part_vectors(own, part) for own in vectors], name)
        return Outcome(replace(head, lexical_share=share), embedder.similarity, samples, vectors, figures)


def _size(samples: list[Sample]) -> int:
    return sum(len(sample.snippets) for sample in samples)


def _mean_figures(prefix: str, measured: list[tuple[float, float | None]]) -> Figures:
    f1, rankings = [each for each, _ in measured], [each for _, each in measured if each is not None]
    return {f"{prefix}_f1": float(np.mean(f1)), f"{prefix}_map_at_r": float(np.mean(rankings)) if rankings else None}


def _score(figures: Figures) -> float:
    """What checkpoints are chosen by. MAP@R is the steadier, where there is one."""
    return float(figures["validation_f1" if figures["validation_map_at_r"] is None else "validation_map_at_r"])


def _scored(outcome: Outcome, part: slice | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The similarities and the labels of every source's pairs."""
    similarities = [
        outcome.similarity.of_pairs(part_vectors(vectors, part) if part else vectors, sample.pairs)
        for sample, vectors in zip(outcome.samples, outcome.vectors, strict=True)
    ]
    return np.concatenate(similarities), np.concatenate([sample.pairs[:, 2] for sample in outcome.samples])
