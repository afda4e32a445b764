"""Seeded samples of a split's pairs, and the weights of their classes."""

from typing import Any

import numpy as np

from clonegraph.config import Config
from clonegraph.data.pool import Part
from clonegraph.errors import InputError

MOST_DRAWN_PAIRS = 50_000_000


def count_pairs(part: Part, groups: np.ndarray) -> tuple[int, int]:
    """How many non-clones and clones there are to choose from."""
    if part.pairs is not None:
        clones = int(np.count_nonzero(part.pairs[:, 2]))
        return len(part.pairs) - clones, clones
    sizes = np.bincount(groups[part.snippets])
    clones = int((sizes * (sizes - 1) // 2).sum())
    return len(part.snippets) * (len(part.snippets) - 1) // 2 - clones, clones


def sample_pairs(
    part: Part, groups: np.ndarray, limit: int | None, balance: bool, rng: np.random.Generator
) -> np.ndarray:
    """At most `limit` pairs, [n, 3] int32. Listed pairs keep their order, and stay whole if they fit the limit."""
    available = count_pairs(part, groups)
    total = sum(available)
    limit = total if limit is None else min(limit, total)
    if part.pairs is not None and limit == total:
        return part.pairs
    if balance and all(available):
        wanted = [min(limit // 2, *available)] * 2
    else:
        clones = round(limit * available[1] / max(total, 1))
        wanted = [limit - clones, clones]
    if part.pairs is not None:
        rows = [rng.choice(np.flatnonzero(part.pairs[:, 2] == label), wanted[label], replace=False) for label in (0, 1)]
        return part.pairs[np.sort(np.concatenate(rows))]
    if sum(wanted) > MOST_DRAWN_PAIRS:
        raise InputError(f"{sum(wanted):,} pairs are too many to draw; set a max_*_samples below {MOST_DRAWN_PAIRS:,}")
    return _draw_pairs(part.snippets, groups, wanted, rng)


def _draw_pairs(snippets: np.ndarray, groups: np.ndarray, wanted: list[int], rng: np.random.Generator) -> np.ndarray:
    """Distinct pairs, uniform within each class, without listing them all: draw ranks, and find the pair of each."""
    ordered = snippets[np.argsort(groups[snippets], kind="stable")]
    after = np.arange(1, len(ordered) + 1)
    problem_end = np.searchsorted(groups[ordered], groups[ordered], side="right")
    drawn = []
    # Among later snippets, a snippet's clones run to the end of its problem, and its non-clones from there on.
    for label, (first, end) in enumerate([(problem_end, len(ordered)), (after, problem_end)]):
        offsets = np.concatenate([[0], np.cumsum(end - first)])
        ranks = np.sort(rng.choice(offsets[-1], wanted[label], replace=False, shuffle=False))
        left = np.searchsorted(offsets, ranks, side="right") - 1
        right = first[left] + ranks - offsets[left]
        swap = rng.random(len(ranks)) < 0.5
        sides = ordered[np.where(swap, right, left)], ordered[np.where(swap, left, right)]
        drawn.append(np.column_stack([*sides, np.full(len(ranks), label)]).astype(np.int32))
    pairs = np.concatenate(drawn)
    return pairs[rng.permutation(len(pairs))]


def decide_class_weights(pairs: np.ndarray, config: Config) -> dict[str, Any]:
    """The decision with its grounds. `weights` is [non-clone, clone], giving each class half the loss, or None."""
    counts = np.bincount(pairs[:, 2], minlength=2)
    majority = float(counts.max() / len(pairs)) if counts.all() else None
    skewed = majority is not None and majority > config.class_weight_threshold
    weighted = majority is not None and {"on": True, "off": False, "auto": skewed}[config.class_weighting]
    return {
        "mode": config.class_weighting,
        "threshold": config.class_weight_threshold,
        "majority_share": majority,
        "weights": (len(pairs) / (2 * counts)).tolist() if weighted else None,
    }
