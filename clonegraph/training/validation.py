"""Everything that is decided on validation: the checkpoint, the parts' shares, the thresholds and the calibration."""

import math
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from torch import Tensor

from clonegraph.data.pool import Part
from clonegraph.data.sampling import sample_pairs
from clonegraph.features.prepared import PreparedData
from clonegraph.metrics import average_precisions_at_r, best_threshold
from clonegraph.model.calibration import Calibration
from clonegraph.model.embedder import Embedder
from clonegraph.model.embedding_head import EmbeddingHead, part_vectors
from clonegraph.model.familiarity import Familiarity, are_functions
from clonegraph.model.lexical import LexicalModel
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.model.runtime import Runtime
from clonegraph.model.similarity import Similarity
from clonegraph.model.whitening import Whitening
from clonegraph.model.words import WordModel
from clonegraph.training.state import State

LEXICAL_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
WORD_SHARES = (0.02, 0.1, 0.2, 0.3, 0.4)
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
    figures: Figures = field(default_factory=dict)
    least_threshold: float = -math.inf
    """With several sources: the similarity that the head's stricter verdicts were scaled to."""

    def measure(self, name: str) -> Figures:
        """The means over the sources."""
        each = [sample.measure(own, self.similarity) for sample, own in zip(self.samples, self.vectors, strict=True)]
        f1, rankings = [f1 for f1, _ in each], [ranking for _, ranking in each if ranking is not None]
        return {f"{name}_f1": float(np.mean(f1)), f"{name}_map_at_r": float(np.mean(rankings)) if rankings else None}

    def scored(self) -> tuple[np.ndarray, np.ndarray]:
        """The similarities and the labels of every source's pairs."""
        pairs = [sample.pairs for sample in self.samples]
        return np.concatenate(list(map(self.similarity.of_pairs, self.vectors, pairs))), np.concatenate(pairs)[:, 2]

    def sources(self) -> list["Outcome"]:
        return [
            replace(self, samples=[one], vectors=[own]) for one, own in zip(self.samples, self.vectors, strict=True)
        ]

    def parts(self) -> dict[str, "Outcome"]:
        """With each part of the vector alone."""
        parts = self.head.parts.items() if self.head else ()
        return {name: replace(self, vectors=[part_vectors(own, part) for own in self.vectors]) for name, part in parts}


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
        rate, head = self.config.search_false_positive_rate, outcome.head
        fitted = Calibration.fit(*outcome.scored(), unrelated, rate, outcome.least_threshold)
        of_functions = [
            np.quantile(scores, 1 - rate, method="higher")
            for (scores, _), vectors in zip(unrelated, outcome.vectors, strict=True)
            if head and are_functions(vectors, head.familiarity)
        ]
        if not of_functions:
            return fitted
        threshold = float(fitted.probability(np.median(of_functions)))
        return replace(fitted, function_search_threshold=max(threshold, fitted.threshold))

    def part_thresholds(self, outcome: Outcome) -> dict[str, float]:
        return {name: best_threshold(*part.scored())[0] for name, part in outcome.parts().items()}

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
        head = None if network.head else self._first_head(network.encoder.hidden_size, recent)
        embedder = Embedder(self.config, self.data.tokenizer, deepcopy(network), head, self.runtime)
        parsed = [self.data.parsed.take(sample.snippets) for sample in samples]
        outcome = Outcome(head, embedder.similarity, samples, list(map(embedder.embed, parsed)))
        outcome = _with_fitted_head(outcome, parsed) if head else outcome

        figures, corpus = outcome.measure("validation"), self.data.corpus
        stems = [Path(name).stem for name in corpus.source_names]
        for alone in outcome.sources() if len(samples) > 1 else ():
            source = corpus.sources[alone.samples[0].snippets[0]]
            name = stems[source] if stems.count(stems[source]) == 1 else f"{stems[source]} {source + 1}"
            figures |= alone.measure(f"validation/{name}")
        for name, part in outcome.parts().items():
            figures |= part.measure(name)
        return replace(outcome, figures=figures)

    def _first_head(self, width: int, recent: dict[str, Tensor]) -> EmbeddingHead:
        whitening = Whitening.none(width)
        if recent:
            vectors, classes, snippets = (recent[name].cpu() for name in ("vectors", "classes", "snippets"))
            whitening = Whitening.fit(vectors, classes, self.data.languages(snippets.numpy()))
        words = WordModel.standard(self.config.word_size) if self.config.word_size else None
        return EmbeddingHead(whitening, self.lexical, words)


def _with_fitted_head(first: Outcome, parsed: list[pa.Table]) -> Outcome:
    """Choose the parts' shares, one after the other, and learn what is familiar. Vectors need only be scaled anew."""
    head = first.head
    assert head
    unknown = [head.lexical.table(each)[1] if head.lexical else np.zeros(len(each)) for each in parsed]
    sources = list(zip(parsed, unknown, strict=True))
    unscaled = [vectors / head.scales(*source) for vectors, source in zip(first.vectors, sources, strict=True)]

    def changed(outcome: Outcome, **changes: Any) -> Outcome:
        assert outcome.head
        new = replace(outcome.head, **changes)
        return replace(outcome, head=new, vectors=[v * new.scales(*s) for v, s in zip(unscaled, sources, strict=True)])

    best = first
    for name, shares in (
        ("word_share", head.words and WORD_SHARES),
        ("lexical_share", head.lexical and LEXICAL_SHARES),
    ):
        if shares:
            tried = (changed(best, **{name: share}) for share in shares)
            best = max(tried, key=lambda each: _score(each.measure("validation")))
    # The mean of the sources' own thresholds: one for their pooled pairs would suit the hardest source alone.
    threshold = float(np.mean([best_threshold(*each.scored())[0] for each in best.sources()]))
    best = changed(best, familiarity=Familiarity.fit(sources, threshold))
    return replace(best, least_threshold=threshold) if len(sources) > 1 else best


def _size(samples: list[Sample]) -> int:
    return sum(len(sample.snippets) for sample in samples)


def _score(figures: Figures) -> float:
    """What checkpoints are chosen by. MAP@R is the steadier, where there is one."""
    return float(figures["validation_f1" if figures["validation_map_at_r"] is None else "validation_map_at_r"])
