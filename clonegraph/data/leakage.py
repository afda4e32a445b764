"""Keeping splits apart, and finding what a trained run has already seen in other data."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import xxhash

from clonegraph.data.arrow import numbers
from clonegraph.data.pool import SNIPPET_SCHEMA, Part
from clonegraph.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from clonegraph.data.corpus import Corpus

EXAMPLES = 20
# Short programs can solve two problems, so one copy does not show that two problems or two data sets are the same.
CONVINCING_COPIES = 3
CONVINCING_SHARE = 0.25


def remove_copies(
    splits: dict[str, Part], snippets: pa.Table, parsed: pa.Table, keep_test_whole: bool
) -> tuple[dict[str, Part], dict[str, Any]]:
    """Leave each program, up to comments, layout and names, in one split: the first, or the last for a benchmark."""
    renamed, layout = numbers(parsed["renamed_key"]), numbers(parsed["copy_key"])
    ids, code = snippets["id"], snippets["code"]
    owner = np.empty(0, np.int32)  # the snippets of the splits that go first
    kept, report = dict(splits), {}
    for name in reversed(splits) if keep_test_whole else splits:
        part = splits[name]
        is_copy = np.isin(renamed, renamed[owner])
        copies = part.snippets[is_copy[part.snippets]]
        kept[name] = part.within(~is_copy)
        originals = owner[np.isin(renamed[owner], renamed[copies])]
        texts = {code[index].as_py() for index in originals}
        identical = sum(code[index].as_py() in texts for index in copies)
        same_tokens = max(identical, int(np.isin(layout[copies], layout[originals]).sum()))
        report[name] = {
            "snippets": len(copies),
            "identical": identical,
            "comments_or_layout": same_tokens - identical,
            "renamed": len(copies) - same_tokens,
            "rows": part.rows - kept[name].rows,
            "examples": [
                {"id": ids[i].as_py(), "copy_of": ids[originals[np.argmax(renamed[originals] == renamed[i])]].as_py()}
                for i in copies[:EXAMPLES]
            ],
        }
        owner = np.concatenate([owner, kept[name].snippets])
    return kept, {name: report[name] for name in splits}


def check_problems(splits: "Mapping[str, Any]", snippets: pa.Table, groups: np.ndarray) -> None:
    for (first, a), (second, b) in combinations(splits.items(), 2):
        shared = b.snippets[np.isin(groups[b.snippets], groups[a.snippets]) & (groups[b.snippets] >= 0)]
        if len(shared):
            raise InputError(
                f"leak: {len(np.unique(groups[shared]))} problem(s) are in both {first} and {second}, such as "
                f"{snippets['group'][shared[0]].as_py()!r}; keep each problem in one split, "
                "or let --num_folds 5 deal the problems anew"
            )


def gate(corpus: "Corpus", *, problems: bool = True) -> None:
    """The last check, on the finished corpus: fail if splits share anything, or if a forbidden column came along."""
    if extra := [name for name in corpus.snippets.column_names if name not in SNIPPET_SCHEMA.names]:
        raise InputError(f"leak: the forbidden column {extra[0]!r} is in the pool")
    if problems:
        check_problems(corpus.splits, corpus.snippets, corpus.groups)
    keys = numbers(corpus.parsed["renamed_key"])
    for (first, a), (second, b) in combinations(corpus.splits.items(), 2):
        if len(shared := b.snippets[np.isin(keys[b.snippets], keys[a.snippets])]):
            example = corpus.snippets["id"][shared[0]].as_py()
            raise InputError(f"leak: {len(shared)} snippet(s) of {second}, such as {example!r}, are also in {first}")
    for name, split in corpus.splits.items():
        inside = np.zeros(len(keys), bool)
        inside[split.snippets] = True
        if not (inside[split.pairs[:, 0]].all() and inside[split.pairs[:, 1]].all()):
            raise InputError(f"leak: a pair of {name} uses a snippet from outside that split")


def seen_keys(corpus: "Corpus") -> dict[str, np.ndarray]:
    """What a run stores of its data: int64 hashes, from which neither code nor names can be read."""
    keys, names = numbers(corpus.parsed["renamed_key"]), _problem_hashes(corpus)
    seen = {name: np.unique(keys[split.snippets]) for name, split in corpus.splits.items()}

    def problems(split: str) -> np.ndarray:
        snippets = corpus.splits[split].snippets if split in corpus.splits else np.empty(0, np.int32)
        return np.unique(names[snippets[corpus.groups[snippets] >= 0]])

    return seen | {
        "problems": problems("train"),
        "validation_problems": problems("validation"),
        "solutions": np.unique((keys ^ names)[corpus.groups >= 0]),  # a program together with its problem's name
        "source": np.array([source_key(corpus.report["data"]["content"])]),
    }


def overlap(seen: "Mapping[str, np.ndarray]", corpus: "Corpus", split: str) -> np.ndarray:
    """Sorted pool indices of the snippets of `split` that a run trained or validated on, or whose problem it knows.

    Unrelated data sets both call a problem "1", so a name counts only where shared files or programs show that it
    means the same. A problem under a new name is known by the copies among its solutions.
    """
    snippets, groups = corpus.splits[split].snippets, corpus.groups
    keys, names = numbers(corpus.parsed["renamed_key"]), _problem_hashes(corpus)
    trained, validated = (np.isin(keys, seen.get(name, [])) for name in ("train", "validation"))
    known = trained | validated
    if groups[0] >= 0:
        confirmed = np.unique(groups[np.isin(keys ^ names, seen["solutions"])])
        same_names = (
            len(confirmed) >= CONVINCING_COPIES or source_key(corpus.report["data"]["content"]) in seen["source"]
        )
        problems = np.append(seen["problems"], seen.get("validation_problems", names[:0]))
        known |= np.isin(names, problems) & (same_names | np.isin(groups, confirmed))

        distinct = snippets[np.unique(np.stack([groups[snippets], keys[snippets]]), axis=1, return_index=True)[1]]
        solutions = np.bincount(groups[distinct], minlength=groups.max() + 1)
        copies = np.bincount(groups[distinct], trained[distinct], minlength=len(solutions))
        known |= (copies >= np.maximum(CONVINCING_COPIES, CONVINCING_SHARE * solutions))[groups]
    return snippets[known[snippets]]


def source_key(content: str) -> int:
    """What `seen_keys` stores of the content of the data's files."""
    return _hash(content)


def _problem_hashes(corpus: "Corpus") -> np.ndarray:
    return np.array([_hash(name or "") for name in corpus.snippets["group"].to_pylist()], np.int64)


def _hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1
