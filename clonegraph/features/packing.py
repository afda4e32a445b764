"""Share documents out among rows."""

from bisect import bisect_left, insort
from heapq import heapreplace

import numpy as np

from clonegraph.features import ragged


def plan_rows(sizes: np.ndarray, row_length: int) -> list[list[int]]:
    """Share documents out among rows: longest first, each into the fullest row that has room for it."""
    rows: list[list[int]] = []
    room: list[tuple[int, int]] = []  # (free slots, row), sorted
    order = np.argsort(-sizes, kind="stable")
    for document, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        place = bisect_left(room, (size, 0))
        if place == len(room):
            free, row = row_length, len(rows)
            rows.append([])
        else:
            free, row = room.pop(place)
        rows[row].append(document)
        insort(room, (free - size, row))
    return rows


def plan_even_rows(sizes: np.ndarray, count: int) -> list[list[int]]:
    """Up to `count` rows of about equal length: longest first, each into the emptiest row."""
    rows: list[list[int]] = [[] for _ in range(min(count, len(sizes)))]
    filled = [(0, row) for row in range(len(rows))]
    for document in np.argsort(-sizes, kind="stable").tolist():
        used, row = filled[0]
        rows[row].append(document)
        heapreplace(filled, (used + int(sizes[document]), row))
    return rows


def first_slots(sizes: np.ndarray, plan: list[list[int]], row_length: int) -> np.ndarray:
    """Where each document begins, counting the rows end to end. `sizes` is in the plan's order."""
    counts, before = np.array([len(row) for row in plan]), ragged.offsets(sizes)[:-1]
    return before + np.repeat(np.arange(len(plan)) * row_length - before[ragged.offsets(counts)[:-1]], counts)


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
