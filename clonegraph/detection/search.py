"""Find the closest pairs among many snippets, by the model's score or by their overlap."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from clonegraph.detection import blocks, scoring
from clonegraph.detection.clusters import find_clusters
from clonegraph.detection.findings import Findings, Measure, note_on_selves
from clonegraph.detection.index import Index
from clonegraph.detection.matches import PASTED, Evidence, Match, judge
from clonegraph.detection.novelty import Novelty
from clonegraph.detection.overlap import Overlaps, spread_out
from clonegraph.detection.snippets import Text

if TYPE_CHECKING:
    from clonegraph.runs import Run

NEIGHBOURS, PAIRS = 10, 100_000  # a snippet adds that many matches, or its share of these: results grow with N, not N²
RARITY_SAMPLE = 1000  # beside a search by score, overlaps are weighed among this many snippets of each place
PROJECT_CUTOFF = 0.6  # one project's functions share their authors' habits
BLOCK_TOKENS = 80
REPORTED_SHARE = 0.7  # of a block, that must lie in a longer one for it to be left out


class Search:
    """Each snippet of `left` against `right`, which is `left` itself for a search within one body of code.

    Rows number the snippets of `left` first and then those of `right`. Subclasses say how alike two rows are.
    """

    rank_by: Measure
    threshold: float
    keeps_all: bool
    """Whether a pair that passes the threshold is reported even if its verdict is no clone."""

    def __init__(self, left: Index, right: Index, novelty: Novelty | None, in_repository: bool) -> None:
        self.left, self.right, self.novelty = left, right, novelty
        self.within = left is right
        self.offset = 0 if self.within else len(left)
        self.is_project = left.scope.by in ("function", "block") or novelty is not None
        self.has_versions = self.is_project or in_repository
        # Within one place a family of copies is met once, as its first.
        self.queries = left.firsts if self.within else np.arange(len(left))
        self.others = left.firsts if self.within else np.arange(len(right)) + self.offset
        self.limit = max(NEIGHBOURS, PAIRS // len(self.queries))
        self.capped: set[int] = set()
        self.notes: list[str] = []

    def nearest(self) -> np.ndarray:
        """[n, 2]: each of `queries` with its closest `others` that pass the threshold."""
        raise NotImplementedError

    def passes(self, pairs: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def evidence(self, pairs: np.ndarray) -> list[Evidence]:
        raise NotImplementedError

    def pasted(self, reported: np.ndarray) -> list[Match]:
        return []

    def find(self) -> Findings:
        pairs = np.concatenate([np.fromiter(self._copies(), np.dtype((np.int64, 2))), self.nearest()])
        pairs = np.unique(np.sort(pairs, axis=1), axis=0)
        pairs = pairs[[not self.is_itself(*pair) for pair in pairs.tolist()]]
        matches = [
            judge(self.text(a), self.text(b), evidence)
            for (a, b), evidence in zip(pairs.tolist(), self.evidence(pairs) if len(pairs) else [], strict=True)
        ]
        order = sorted(
            (at for at, match in enumerate(matches) if (match.clone or self.keeps_all) and self.is_new(match)),
            key=lambda at: self._rank(matches[at]),
        )
        pairs, matches = pairs[order], [matches[at] for at in order]
        clusters = find_clusters(pairs, np.array([match.identical for match in matches]), self.passes)
        matches += self.pasted(pairs)
        left, right = len(self.left), len(self.right)
        return Findings(
            matches=list(map(self.novelty.oriented, matches)) if self.novelty else matches,
            clusters=[[self.text(row).snippet for row in cluster] for cluster in clusters],
            searched=self.offset + right,
            compared=left * (left - 1) // 2 if self.within else left * right,
            scope=self.left.scope,
            rank_by=self.rank_by,
            threshold=self.threshold,
            notes=self.notes + list(self._limits()),
        )

    def text(self, row: int) -> Text:
        return self.left.text(row) if row < len(self.left) else self.right.text(row - self.offset)

    def is_new(self, match: Match) -> bool:
        return not self.novelty or self.novelty.brought(match)

    def is_itself(self, row: int, other: int) -> bool:
        return other - self.offset in self.selves.get(row, ())

    @cached_property
    def selves(self) -> dict[int, list[int]]:
        """For rows of `left`, the rows of `right` that are the very same snippet, perhaps before an edit.

        Outside a project, other text at the same path is no earlier version but somebody else's work.
        """
        selves, right = {}, self.right
        for row, snippet in enumerate(() if self.within else self.left.snippets):
            found = right.namesakes.get((snippet.name, snippet.origin), [])
            if self.has_versions:
                found = found or right.namesakes.get((snippet.name, snippet.path), [])
            else:
                found = [each for each in found if right.snippets[each].code == snippet.code]
            found = [each for each in found if right.snippets[each].first_line == snippet.first_line] or found
            if found:
                selves[row] = found
        return selves

    def _rank(self, match: Match) -> tuple[float, int]:
        """Identical pairs first, the largest on top. Probabilities level off at 1, so the others go by similarity."""
        measure = match.similarity if self.rank_by == "score" else match.overlap
        return -np.inf if match.identical else -(measure or 0), -match.tokens

    def _copies(self) -> Iterator[tuple[int, int]]:
        """Identical snippets are found by their keys. Within one place, N copies of one text make N - 1 pairs."""
        if self.within:
            for family in self.left.families.values():
                first_with_key: dict[int, int] = {}
                for row in family:
                    first = first_with_key.setdefault(self.left.profiles[row].copy_key, row)
                    if row != family[0]:
                        yield (family[0] if first == row else first), row
            return
        for row, key in enumerate(self.left.keys.tolist()):
            family, limit = self.right.families.get(key, []), self.limit + len(self.selves.get(row, ()))
            if len(family) > limit:
                self.capped.add(row)
            yield from ((row, other + self.offset) for other in family[:limit])

    def _limits(self) -> Iterator[str]:
        if self.capped:
            yield (
                f"Each snippet lists at most {self.limit:,} matches, and {len(self.capped):,} had more, such as "
                f"{self.text(min(self.capped)).snippet}. Search one alone to see them all."
            )
        if self.selves:
            yield note_on_selves(len(self.selves), self.text(min(self.selves)).snippet)


class ScoreSearch(Search):
    rank_by = "score"

    def __init__(
        self, left: Index, right: Index, novelty: Novelty | None, in_repository: bool, threshold: float | None, run: Run
    ) -> None:
        super().__init__(left, right, novelty, in_repository)
        self.run, self.is_default = run, threshold is None
        self.keeps_all = not self.is_default
        larger = max(right, left, key=len)
        sample = larger.vectors[spread_out(larger.firsts, scoring.SAMPLE)]
        self.threshold = scoring.search_threshold(run, sample) if threshold is None else threshold
        self.cutoff = scoring.similarity_at(run, self.threshold)
        self.sample = sample if self.is_default and len(sample) >= scoring.FITTED_FROM else None
        self.fitted = np.full(self.offset + len(right), np.nan)  # each row's own cutoff, once it is needed

    def find(self) -> Findings:
        rate = self.run.calibration.search_false_positive_rate if self.is_default else None
        return replace(super().find(), false_positive_rate=rate)

    def nearest(self) -> np.ndarray:
        from clonegraph.detection.neighbours import nearest

        left, right, similarity = self.left, self.right, self.run.embedder.similarity
        found = nearest(
            left.vectors if len(self.queries) == len(left) else left.vectors[self.queries],
            None if self.within else right.vectors,
            cutoff=self.cutoff,
            limit=self.limit,
            groups=None if self.within else (left.keys, right.keys),
            matrix=None if similarity.head is None else similarity.matrix,
        )
        if not found.exact:
            self.notes.append("So many snippets are searched approximately, which misses about one match in a hundred.")
        pairs = np.stack([self.queries[found.pairs[:, 0]], self.others[found.pairs[:, 1]]], axis=1)
        stands_out = self._stand_out(pairs, found.scores)
        if not stands_out.all():
            self.notes.append(
                "Other pairs reach that score too, but do not stand out, since much of this code looks alike to the "
                f"model. --threshold {math.floor(self.threshold * 1000) / 1000} lists them all."
            )
        is_last = np.diff(pairs[:, 0], append=-1) != 0
        self.capped.update(np.intersect1d(self.queries[found.capped], pairs[is_last & stands_out, 0]).tolist())
        return pairs[stands_out]

    def passes(self, pairs: np.ndarray) -> np.ndarray:
        similarity = self._similarities(pairs)
        return (similarity >= self.cutoff) & self._stand_out(pairs, similarity)

    def evidence(self, pairs: np.ndarray) -> list[Evidence]:
        sample = distinct_rows(self.left, self.right, RARITY_SAMPLE)
        rows = np.union1d(sample, pairs)
        overlaps = Overlaps([[self.text(row).profile] for row in rows.tolist()], np.isin(rows, sample))
        at, similarity = np.searchsorted(rows, pairs), self._similarities(pairs)
        columns = overlaps.of_pairs(at), overlaps.plain(at), self.run.calibration.probability(similarity), similarity
        rows_of_values = zip(*(column.tolist() for column in columns), strict=True)
        return [Evidence(overlap, plain, True, True, score, each) for overlap, plain, score, each in rows_of_values]

    def _stand_out(self, pairs: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        if self.sample is None:
            return np.ones(len(pairs), bool)
        rows = np.unique(pairs[np.isnan(self.fitted[pairs])])
        for start in range(0, len(rows), scoring.PAIRS_AT_ONCE):
            some = rows[start : start + scoring.PAIRS_AT_ONCE]
            self.fitted[some] = scoring.fitted_cutoffs(self.run, self._vectors(some), self.sample, self.left.scope.by)
        return similarity >= self.fitted[pairs].mean(axis=1)

    def _similarities(self, pairs: np.ndarray) -> np.ndarray:
        rows, at = np.unique(pairs, return_inverse=True)
        vectors = self._vectors(rows)
        return scoring.similarities(self.run, vectors, vectors, at.reshape(-1, 2))

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        """`rows` is sorted."""
        is_left = rows < len(self.left)
        return np.concatenate([self.left.vectors[rows[is_left]], self.right.vectors[rows[~is_left] - self.offset]])


class CopySearch(Search):
    rank_by = "overlap"
    keeps_all = True

    def __init__(
        self, left: Index, right: Index, novelty: Novelty | None, in_repository: bool, threshold: float | None
    ) -> None:
        super().__init__(left, right, novelty, in_repository)
        profiles = left.profiles if self.within else left.profiles + right.profiles
        distinct = distinct_rows(left, right, len(profiles))
        self.overlaps = Overlaps([[each] for each in profiles], np.isin(np.arange(len(profiles)), distinct))
        self.usual_cutoff = max(self.overlaps.cutoff(distinct), PROJECT_CUTOFF * self.is_project)
        self.threshold = self.usual_cutoff if threshold is None else threshold

    def find(self) -> Findings:
        findings = super().find()
        if not findings.matches and findings.compared == 1 and not self.selves and not self.novelty:
            findings.notes.append(f"Their overlap is {self.overlaps.of_pairs(np.array([[0, 1]]))[0]:.2f}.")
        return findings

    def nearest(self) -> np.ndarray:
        keys, found = np.concatenate([self.left.keys[: self.offset], self.right.keys]), []
        for pairs, values in self.overlaps.above(self.queries, self.others, self.threshold):
            pairs = pairs[np.lexsort((-values, pairs[:, 0]))]
            pairs = pairs[keys[pairs[:, 0]] != keys[pairs[:, 1]]]
            fits = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0]) < self.limit
            self.capped.update(pairs[~fits, 0].tolist())
            found.append(pairs[fits])
        return np.concatenate(found)

    def passes(self, pairs: np.ndarray) -> np.ndarray:
        return self.overlaps.of_pairs(pairs) >= self.threshold

    def evidence(self, pairs: np.ndarray) -> list[Evidence]:
        values = zip(self.overlaps.of_pairs(pairs).tolist(), self.overlaps.plain(pairs).tolist(), strict=True)
        return [Evidence(overlap, plain, overlap >= self.usual_cutoff, by_model=False) for overlap, plain in values]

    def pasted(self, reported: np.ndarray) -> list[Match]:
        """The blocks that no reported pair accounts for. One pasted N times makes N pairs."""
        if not self.is_project:
            return []
        rows = (self.queries if self.within else np.concatenate([self.queries, self.others])).tolist()
        texts, whole = list(map(self.text, rows)), set(map(frozenset, reported.tolist()))
        least = max(self.left.scope.min_tokens * 2, 2 * blocks.SEED) if self.left.scope.min_tokens else BLOCK_TOKENS
        taken: dict[int, list[blocks.Stretch]] = defaultdict(list)
        sides = []
        for paste, source in blocks.find_blocks(texts, self.offset, least):
            shared = sum(max(min(paste.end, each.end) - max(paste.start, each.start), 0) for each in taken[paste.row])
            pair = rows[paste.row], rows[source.row]
            if shared >= REPORTED_SHARE * (paste.end - paste.start) or self.is_itself(*pair):
                continue
            if frozenset(pair) in whole:
                taken[paste.row].append(paste)
                continue
            a, b = (blocks.cut(texts[each.row], each) for each in ((source, paste) if self.within else (paste, source)))
            match = Match(a.snippet, b.snippet, PASTED, None, None, paste.end - paste.start, texts=([a], [b]))
            if self.is_new(match):
                taken[paste.row].append(paste)
                sides.append(match)
        if not sides:
            return []
        profiles = [[side[0].profile] for match in sides for side in match.texts]
        overlaps = Overlaps(profiles, np.zeros(len(profiles), bool)).plain(np.arange(len(profiles)).reshape(-1, 2))
        return [replace(match, overlap=overlap) for match, overlap in zip(sides, overlaps.tolist(), strict=True)]


def distinct_rows(left: Index, right: Index, most: int) -> np.ndarray:
    """One row of each family, and at most `most` from each place."""
    rows = spread_out(left.firsts, most)
    if left is right:
        return rows
    others = spread_out(right.firsts, most)
    return np.concatenate([rows, others[~np.isin(right.keys[others], left.keys[rows])] + len(left)])
