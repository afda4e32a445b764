"""The result of a search."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from clonegraph.detection.files import Skipped, Snippet
from clonegraph.detection.matches import Match
from clonegraph.detection.snippets import Scope

Measure = Literal["score", "overlap"]

SHOWN_PER_CLUSTER = 2


def note_on_selves(count: int, example: object) -> str:
    return f"Not matched with itself, being in both places under one path: {count:,}, such as {example}"


class Standing(NamedTuple):
    """A submission, and the one that is most like it."""

    submission: str
    closest: str
    overlap: float


@dataclass(frozen=True)
class Findings:
    matches: list[Match]
    """Best first."""
    clusters: list[list[Snippet]]
    """Every member matches the cluster's first."""
    searched: int
    compared: int
    """How many pairs there were to choose from."""
    scope: Scope
    rank_by: Measure
    threshold: float
    false_positive_rate: float | None = None
    """What the threshold gave on validation, if it is the run's own and the sample supports a rate."""
    skipped: Skipped = field(default_factory=Skipped)
    unread: dict[str, str] = field(default_factory=dict)
    """The submissions that were left out, wholly or in part, and why."""
    notes: list[str] = field(default_factory=list)
    """Whatever else narrowed the search, in sentences."""
    standings: list[Standing] = field(default_factory=list)
    """Every submission, the most suspect first."""
    spread: np.ndarray | None = None
    """How many pairs of submissions have an overlap in each of equal steps from 0 to 1."""

    def highlights(self, count: int) -> list[Match]:
        """The best `count` matches. If not all fit, one large cluster cannot crowd out the others."""
        cluster_of = {id(snippet): id(cluster) for cluster in self.clusters for snippet in cluster}
        shown: Counter[object] = Counter()
        fresh: list[int] = []
        repeats: list[int] = []
        for rank, match in enumerate(self.matches):
            sides = (match.a, match.b)
            group = id(match.a) if match.identical else frozenset(cluster_of.get(id(s), id(s)) for s in sides)
            shown[group] += 1
            (repeats if shown[group] > SHOWN_PER_CLUSTER else fresh).append(rank)
            if len(fresh) == count:
                break
        return [self.matches[rank] for rank in sorted((fresh + repeats)[:count])]
