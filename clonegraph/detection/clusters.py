"""Gather ranked pairs into clusters."""

from collections.abc import Callable, Iterator

import numpy as np


def find_clusters(
    pairs: np.ndarray, identical: np.ndarray, passes: Callable[[np.ndarray], np.ndarray]
) -> list[list[int]]:
    """Grow each cluster along the pairs, taking only what `passes` with its first member: chains would join all."""
    ends = pairs.ravel()  # a pair's two are side by side
    by_row = np.argsort(ends, kind="stable")
    starts = np.searchsorted(ends[by_row], np.arange(ends.max(initial=0) + 2)).tolist()
    firsts = np.unique(ends, return_index=True)[1]

    def links(row: int) -> Iterator[tuple[int, bool]]:
        at = by_row[starts[row] : starts[row + 1]]
        return zip(ends[at ^ 1].tolist(), identical[at // 2].tolist(), strict=True)

    clusters: list[list[int]] = []
    taken: set[int] = set()
    for first in (row for row in ends[np.sort(firsts)].tolist() if row not in taken):
        members, tried = [first], set()
        taken.add(first)
        for member in members:  # grows as we go
            free = [(row, same) for row, same in links(member) if row not in taken]
            joining = [row for row, same in free if same or member == first]
            if doubtful := [row for row, same in free if not (same or member == first or row in tried)]:
                joining += np.array(doubtful)[passes(np.array([(first, row) for row in doubtful]))].tolist()
            tried.update(doubtful)
            taken.update(joining)
            members += joining
        if len(members) > 1:
            clusters.append(members)
    return clusters
