"""Labels that cannot be right: a pair listed both as a clone and not, or a program that is no clone of itself."""

from collections import Counter
from dataclasses import replace

import numpy as np

from clonegraph.data.arrow import numbers
from clonegraph.data.pool import Pool, number_groups, part_of_pairs


def without_contradictions(pool: Pool) -> Pool:
    """Such rows are dropped, but for a benchmark's test pairs. Where problems give the labels, there is only a note."""
    texts = numbers(pool.snippets["code"].combine_chunks().dictionary_encode().indices).astype(np.int64)
    groups, notes = number_groups(pool.snippets), list(pool.report.get("notes", []))
    if groups[0] >= 0:
        problems_of_text = np.bincount(np.unique(texts << 32 | groups) >> 32)
        if len(torn := np.flatnonzero(problems_of_text[texts] > 1)):
            count, example = np.count_nonzero(problems_of_text > 1), pool.snippets["id"][torn[0]].as_py()
            notes.append(f"{count:,} program(s), such as {example!r}, are listed under more than one problem.")
        return replace(pool, report=pool.report | {"notes": notes})

    listed = {name: part.pairs for name, part in pool.parts.items() if part.pairs is not None}
    sides = {name: np.sort(texts[pairs[:, :2]], axis=1) for name, pairs in listed.items()}
    keys = {name: each[:, 0] << 32 | each[:, 1] for name, each in sides.items()}
    labelled = [np.concatenate([keys[name][listed[name][:, 2] == label] for name in listed]) for label in (0, 1)]
    disputed = np.intersect1d(labelled[0], labelled[1])
    parts, dropped, kept = dict(pool.parts), Counter[str](), 0
    for name, pairs in listed.items():
        itself = (sides[name][:, 0] == sides[name][:, 1]) & (pairs[:, 2] == 0)
        both = np.isin(keys[name], disputed) & (sides[name][:, 0] != sides[name][:, 1])
        if pool.benchmark and name == "test":
            kept = int(np.count_nonzero(itself | both))
        elif (itself | both).any():
            dropped += Counter(contradictory_labels=int(both.sum()), self_pairs_labelled_0=int(itself.sum()))
            parts[name] = part_of_pairs(pairs[~(itself | both)], len(texts))
    if dropped:
        notes.append(
            f"Left out: {dropped['contradictory_labels']:,} rows of pairs with contradictory labels, "
            f"and {dropped['self_pairs_labelled_0']:,} that call a program no clone of itself."
        )
    if kept:
        notes.append(f"{kept:,} published test pairs have contradictory labels. They are kept.")
    report = pool.report | {"notes": notes, "rows_dropped": pool.report["rows_dropped"] | dropped}
    return replace(pool, parts=parts, report=report)
