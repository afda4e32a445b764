"""Find the closest pairs among many snippets, a block of rows at a time, and gather them into clusters."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from clonegraph.detection.files import Skipped, Snippet
from clonegraph.detection.index import Index
from clonegraph.detection.matches import Match, judge, similarities
from clonegraph.detection.overlap import THRESHOLD as OVERLAP_THRESHOLD
from clonegraph.detection.overlap import overlap
from clonegraph.detection.snippets import Scope
from clonegraph.runs import Run

Measure = Literal["score", "overlap"]

BLOCK_CELLS = 1 << 24  # 64 MB of scores at a time
NEIGHBOURS = 10  # the most matches that one snippet adds, so results grow with N and not with its square
SHOWN_PER_CLUSTER = 2


@dataclass(frozen=True)
class Findings:
    """The result of a search."""

    matches: list[Match]
    """Best first."""
    clusters: list[list[Snippet]]
    """Every member matches the cluster's first."""
    searched: int
    compared: int
    """How many pairs there were to choose from."""
    skipped: Skipped
    scope: Scope
    rank_by: Measure
    threshold: float
    false_positive_rate: float | None
    """What the threshold gave on validation, if it is the run's own."""

    def highlights(self, count: int) -> list[Match]:
        """The best `count` matches. If not all fit, one large cluster cannot crowd out the others."""
        cluster_of = {id(snippet): id(cluster) for cluster in self.clusters for snippet in cluster}
        shown: Counter[object] = Counter()
        fresh: list[int] = []
        repeats: list[int] = []
        for rank, match in enumerate(self.matches):
            group = id(match.a) if match.copy else frozenset(cluster_of.get(id(s), id(s)) for s in (match.a, match.b))
            shown[group] += 1
            (repeats if shown[group] > SHOWN_PER_CLUSTER else fresh).append(rank)
            if len(fresh) == count:
                break
        return [self.matches[rank] for rank in sorted((fresh + repeats)[:count])]


class Search:
    """Each snippet of `left` against `right`, which is `left` itself for a search within one body of code."""

    def __init__(self, run: Run, left: Index, right: Index, rank_by: Measure, threshold: float | None) -> None:
        self.run, self.left, self.right, self.rank_by = run, left, right, rank_by
        self.calibration = run.calibration
        self.within = left is right
        self.uses_run_threshold = threshold is None and rank_by == "score"
        default = self.calibration.search_threshold if rank_by == "score" else OVERLAP_THRESHOLD
        self.threshold = default if threshold is None else threshold

    def find(self) -> Findings:
        left, right = self.left, self.right
        pairs = np.unique(np.fromiter(chain(self._copies(), self._neighbours()), np.dtype((np.int64, 2))), axis=0)
        similarity = similarities(self.run, left, right, pairs)
        same_from = self.threshold if self.rank_by == "score" else self.calibration.search_threshold
        matches = judge(left, right, pairs, self.calibration.probability(similarity), same_from)

        # Copies first, the largest on top. The others go by similarity, since probabilities level off at 1.
        copies, sizes = np.array([m.copy for m in matches], bool), np.array([m.tokens for m in matches])
        measure = similarity if self.rank_by == "score" else np.array([match.overlap for match in matches])
        order = np.lexsort((-sizes, -np.where(copies, np.inf, measure)))

        skipped = Skipped()
        for index in [left] if self.within else [left, right]:
            for reason, names in index.skipped.items():
                skipped[reason] += names
        return Findings(
            matches=[matches[at] for at in order],
            clusters=self._clusters(pairs[order], copies[order]),
            searched=len(left) if self.within else len(left) + len(right),
            compared=len(left) * (len(left) - 1) // 2 if self.within else len(left) * len(right),
            skipped=skipped,
            scope=left.scope,
            rank_by=self.rank_by,
            threshold=self.threshold,
            false_positive_rate=self.calibration.search_false_positive_rate if self.uses_run_threshold else None,
        )

    def _copies(self) -> Iterator[tuple[int, int]]:
        """Copies are found by their keys, whatever the model thinks. N copies of one text make N - 1 pairs."""
        left, right = self.left, self.right
        if self.within:
            for family in left.families.values():
                first_with_key: dict[int, int] = {}
                for row in family:
                    first = first_with_key.setdefault(left.profiles[row].copy_key, row)
                    if row != family[0]:
                        yield (family[0] if first == row else first), row
            return
        for row in range(len(left)):
            itself = self._itself(row)
            others = right.families.get(left.family_of(row), [])[: NEIGHBOURS + len(itself)]
            yield from ((row, other) for other in [each for each in others if each not in itself][:NEIGHBOURS])

    def _neighbours(self) -> Iterator[tuple[int, int]]:
        """Each snippet's closest others that pass the threshold. A family of copies is met once, as its first."""
        left, right = self.left, self.right
        rows = np.array([family[0] for family in left.families.values()]) if self.within else np.arange(len(left))
        repeated = np.setdiff1d(np.arange(len(right)), rows) if self.within else rows[:0]
        height = max(1, BLOCK_CELLS // max(len(right), left.vectors.shape[1]))
        for start in range(0, len(rows), height):
            yield from self._closest(rows[start : start + height], repeated)

    def _closest(self, rows: np.ndarray, repeated: np.ndarray) -> Iterator[tuple[int, int]]:
        count = min(NEIGHBOURS, len(self.right))
        for row, values in zip(rows.tolist(), self._block(rows), strict=True):  # values: [len(right)]
            values[repeated] = -np.inf
            values[self._itself(row)] = -np.inf
            if not self.within:
                values[self.right.families.get(self.left.family_of(row), [])] = -np.inf
            best = np.argpartition(values, -count)[-count:]
            best = best[np.isfinite(values[best])]
            for other in best[self._passes(values[best])].tolist():
                yield (other, row) if self.within and other < row else (row, other)

    def _block(self, rows: np.ndarray) -> np.ndarray:
        if self.rank_by == "score":
            return self.run.embedder.similarity.matrix(self.left.vectors[rows], self.right.vectors)
        return self.right.signatures.overlaps([self.left.profiles[row].signature for row in rows])

    def _passes(self, values: np.ndarray) -> np.ndarray:
        return (self.calibration.probability(values) if self.rank_by == "score" else values) >= self.threshold

    def _itself(self, row: int) -> list[int]:
        """The rows of `right` that are this very snippet, perhaps as it was before an edit moved its lines."""
        if self.within:
            return [row]
        snippet = self.left.snippets[row]
        namesakes = self.right.rows_by_name.get((snippet.origin, snippet.name), [])
        return [each for each in namesakes if self.right.snippets[each].first_line == snippet.first_line] or namesakes

    def _clusters(self, pairs: np.ndarray, copies: np.ndarray) -> list[list[Snippet]]:
        """Grow each cluster along the matches, taking only what matches its first member: chains would join all."""
        ends = (pairs + np.array([0, 0 if self.within else len(self.left)])).ravel()  # a pair's two are side by side
        by_node = np.argsort(ends, kind="stable")
        starts = np.searchsorted(ends[by_node], np.arange(len(self.left) + len(self.right) + 1)).tolist()
        firsts = np.unique(ends, return_index=True)[1]

        def links(node: int) -> Iterator[tuple[int, bool]]:
            at = by_node[starts[node] : starts[node + 1]]
            return zip(ends[at ^ 1].tolist(), copies[at // 2].tolist(), strict=True)

        clusters: list[list[Snippet]] = []
        taken: set[int] = set()
        for first in (node for node in ends[np.sort(firsts)].tolist() if node not in taken):
            members, tried = [first], set()
            taken.add(first)
            for member in members:  # grows as we go
                free = [(node, copy) for node, copy in links(member) if node not in taken]
                sure = [node for node, copy in free if copy or member == first]
                doubtful = [node for node, copy in free if not (copy or member == first or node in tried)]
                joining = sure + self._matching(first, doubtful)
                tried.update(doubtful)
                taken.update(joining)
                members += joining
            if len(members) > 1:
                clusters.append([index.snippets[row] for index, row in map(self._locate, members)])
        return clusters

    def _locate(self, node: int) -> tuple[Index, int]:
        """Clusters number the rows of `right` after those of `left`."""
        return (self.left, node) if node < len(self.left) else (self.right, node - len(self.left))

    def _matching(self, first: int, nodes: list[int]) -> list[int]:
        if not nodes:
            return []
        (index, row), others = self._locate(first), [self._locate(node) for node in nodes]
        if self.rank_by == "score":
            vectors = np.stack([each.vectors[at] for each, at in others])
            values = self.run.embedder.similarity.matrix(index.vectors[[row]], vectors)[0]
        else:
            signature = index.profiles[row].signature
            values = np.array([overlap(signature, each.profiles[at].signature) for each, at in others])
        return [node for node, passes in zip(nodes, self._passes(values), strict=True) if passes]
