"""The pool: a data set's snippets, and its pairs as two integers and a label."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clonegraph.data.arrow import map_arrow, numbers, write_arrow
from clonegraph.storage import read_json, write_json

SNIPPET_SCHEMA = pa.schema([(name, pa.string()) for name in ("id", "code", "language", "group")])


@dataclass(frozen=True)
class Part:
    """Some of a pool's snippets, with the pairs that the data lists among them."""

    snippets: np.ndarray
    """Sorted pool indices."""
    pairs: np.ndarray | None = None
    """[n, 3] int32 left, right, label, in the data's order; None when the data lists snippets, not pairs."""

    @property
    def rows(self) -> int:
        return len(self.snippets if self.pairs is None else self.pairs)

    def within(self, keep: np.ndarray) -> "Part":
        """This part without the snippets that `keep` (a bool per pool snippet) rejects, and without their pairs."""
        if keep[self.snippets].all():
            return self
        pairs = None if self.pairs is None else self.pairs[keep[self.pairs[:, 0]] & keep[self.pairs[:, 1]]]
        return Part(self.snippets[keep[self.snippets]], pairs)


@dataclass(frozen=True)
class Pool:
    snippets: pa.Table
    parts: dict[str, Part]
    """The data's own splits; one part named "" if it has none."""
    report: dict[str, Any]
    benchmark: bool = False
    """Whether this is one of CodeXGLUE's layouts, whose test set must stay as published."""
    language_assumed: bool = False

    def select(self, keep: np.ndarray, cause: str) -> "Pool":
        """The pool without the snippets that `keep` rejects; the rows that go are counted under `cause`."""
        if keep.all():
            return self
        index = (np.cumsum(keep) - 1).astype(np.int32)
        parts, dropped = {}, Counter(self.report["rows_dropped"])
        for name, part in self.parts.items():
            kept = part.within(keep)
            dropped[cause] += part.rows - kept.rows
            pairs = None if kept.pairs is None else np.column_stack([index[kept.pairs[:, :2]], kept.pairs[:, 2:]])
            parts[name] = Part(index[kept.snippets], pairs)
        report = self.report | {"rows_dropped": dict(dropped)}
        return replace(self, snippets=self.snippets.filter(keep), parts=parts, report=report)

    def save(self, folder: Path) -> None:
        write_arrow(folder / "snippets.arrow", self.snippets)
        for number, part in enumerate(self.parts.values()):
            np.save(folder / f"snippets-{number}.npy", part.snippets)
            if part.pairs is not None:
                np.save(folder / f"pairs-{number}.npy", part.pairs)
        facts = {"report": self.report, "benchmark": self.benchmark, "language_assumed": self.language_assumed}
        write_json(folder / "pool.json", {"parts": list(self.parts), **facts})

    @classmethod
    def load(cls, folder: Path) -> "Pool":
        facts = read_json(folder / "pool.json")
        parts = {}
        for number, name in enumerate(facts.pop("parts")):
            pairs = folder / f"pairs-{number}.npy"
            parts[name] = Part(np.load(folder / f"snippets-{number}.npy"), np.load(pairs) if pairs.exists() else None)
        return cls(map_arrow(folder / "snippets.arrow"), parts, **facts)


def part_of_pairs(pairs: np.ndarray, pool_size: int) -> Part:
    used = np.zeros(pool_size, bool)
    used[pairs[:, 0]] = used[pairs[:, 1]] = True
    return Part(np.flatnonzero(used).astype(np.int32), pairs)


def number_groups(snippets: pa.Table) -> np.ndarray:
    """Each snippet's problem, numbered in the order of the names so that the order of rows does not matter."""
    if snippets["group"].null_count:
        return np.full(len(snippets), -1, np.int32)
    encoded = snippets["group"].combine_chunks().dictionary_encode()
    return np.argsort(numbers(pc.sort_indices(encoded.dictionary))).astype(np.int32)[numbers(encoded.indices)]
