"""Keeping splits apart, and finding what a trained run has already seen in other data."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import xxhash

from clonegraph.data.arrow import numbers
from clonegraph.data.columns import problem_key
from clonegraph.data.pool import SNIPPET_SCHEMA, Part
from clonegraph.data.sketches import same_problems, sketch_problems
from clonegraph.errors import InputError

if TYPE_CHECKING:
    from clonegraph.data.corpus import Corpus
    from clonegraph.data.dataset import Dataset

Seen = Mapping[str, np.ndarray]

EXAMPLES = 20
# Short programs can solve two problems, so one copy does not show that two problems or two data sets are the same.
CONVINCING_COPIES = 3
CONVINCING_SHARE = 0.25
LATER_SPLITS = {"train": ("validation", "test"), "validation": ("test",)}
PROBLEMS_OF = {"train": "problems", "validation": "validation_problems", "test": "test_problems"}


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


def check_problems(splits: Mapping[str, Any], snippets: pa.Table, groups: np.ndarray) -> None:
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


def sketch(snippets: pa.Table, parsed: pa.Table) -> np.ndarray:
    """The sketches of one source's problems."""
    size = 0 if snippets["group"].null_count else len(snippets)
    return sketch_problems(_problem_hashes(snippets[:size]).astype(np.uint32), snippets[:size], parsed[:size])


def without_returning_problems(dataset: "Dataset", same: np.ndarray) -> "Dataset":
    """A problem that a later split has under another name leaves the earlier one, so test stays as it was published."""
    names, before = _problem_hashes(dataset.snippets).astype(np.uint32), dataset.splits
    for split, later in LATER_SPLITS.items():
        members, held_out = before[split].snippets, np.concatenate([before[name].snippets for name in later])
        returning = same[np.isin(same[:, 0], names[members]) & np.isin(same[:, 1], names[held_out])]
        twins = dataset.snippets["group"].take(held_out[np.isin(names[held_out], returning[:, 1])]).unique()
        cause = f"the same by content as the held-out {', '.join(twins[:EXAMPLES].to_pylist())}"
        leaking = members[np.isin(names[members], returning[:, 0])]
        dataset = dataset.without(split, leaking, cause, f"without what is {cause}")
    return dataset


def keep_apart(datasets: list["Dataset"], inherited: Seen) -> list["Dataset"]:
    """Take out of train and validation what a later split of another source has. No test split changes."""
    records = [_record(dataset) for dataset in datasets] if len(datasets) > 1 else []
    kept = []
    for number, dataset in enumerate(datasets):
        for other, record in enumerate(records):
            name = datasets[other].config.dataset_name
            if other == number:
                continue
            if datasets[other].fingerprint == dataset.fingerprint:
                raise InputError(f"{dataset.config.dataset_name} and {name} are the same data; give it once")
            for split, leaking in _known(record, dataset, LATER_SPLITS).items():
                dataset = dataset.without(split, leaking, f"held out by {name}", f"without what {name} holds out")
        for record in _records(inherited):
            dataset = dataset.without(
                "validation",
                _known(record, dataset, {"validation": ("train",)})["validation"],
                "learned by the earlier run",
                "without what the earlier run was trained on (give that run's --data_seed, or more data)",
            )
        kept.append(dataset)
    return kept


def seen_keys(corpus: "Corpus") -> dict[str, np.ndarray]:
    """What a run stores of its data: hashes, and neither code nor names.

    There is a record for each source. The tensors of the second are named `train/1` and so on.
    """
    records = [_record(corpus.source(number)) for number in range(len(corpus.source_names))]
    return _flat(records) | {"source": np.concatenate([record["content"] for record in records])}


def merge_seen_keys(own: Seen, inherited: Seen | None) -> dict[str, np.ndarray]:
    """A run that starts from another has seen all that that one saw. "source" still lists its own data alone."""
    return _flat(_records(own) + _records(inherited or {})) | {"source": own["source"]}


def overlap(seen: Seen, corpus: "Corpus", split: str) -> np.ndarray:
    """Sorted pool indices of the snippets of `split` that a run trained or validated on, or whose problem it knows."""
    found = [np.empty(0, np.int32)]
    for number in range(len(corpus.source_names)):
        source, start = corpus.source(number), int(np.searchsorted(corpus.sources, number))
        found += [start + _known(record, source, {split: ("train", "validation")})[split] for record in _records(seen)]
    return np.unique(np.concatenate(found))


def source_key(content: str) -> int:
    """What `seen_keys` stores of the content of the data's files."""
    return _hash(content)


def _record(data: "Corpus | Dataset") -> dict[str, np.ndarray]:
    keys, names = numbers(data.parsed["renamed_key"]), _problem_hashes(data.snippets)
    record = {
        "content": np.array([source_key(data.report["data"]["content"])]),
        "solutions": np.unique((keys ^ names)[data.groups >= 0]),  # a program together with its problem's name
        "sketches": data.sketches,  # of all its problems, so that a comparison is the same in training and after it
    }
    for name, split in data.splits.items():
        record[name] = np.unique(keys[split.snippets])
        record[PROBLEMS_OF[name]] = np.unique(names[split.snippets[data.groups[split.snippets] >= 0]])
    return record


def _flat(records: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {
        f"{name}/{number}" if number else name: keys
        for number, record in enumerate(records)
        for name, keys in record.items()
    }


def _records(seen: Seen) -> list[dict[str, np.ndarray]]:
    records: dict[str, dict[str, np.ndarray]] = {}
    for name in sorted(seen):
        kind, _, number = name.partition("/")
        records.setdefault(number, {})[kind] = seen[name]
    return list(records.values())


def _known(record: Seen, data: "Corpus | Dataset", against: Mapping[str, tuple[str, ...]]) -> dict[str, np.ndarray]:
    """For some splits of `data`, the snippets that are in the given splits of the record, or solve their problems.

    Unrelated data sets both call a problem "1", so a name counts only where shared files or programs show that it
    means the same. A problem under a new name is known by the copies among its solutions, or by its sketch.
    """

    def stored(names: Iterable[str]) -> np.ndarray:
        return np.concatenate([record.get(name, np.empty(0, np.int64)) for name in names])

    groups, keys = data.groups, numbers(data.parsed["renamed_key"])
    is_old = "content" not in record  # format version 1, which has no sketches and hashed names as they were spelled
    names = _problem_hashes(data.snippets, str if is_old else problem_key)
    confirmed = np.unique(groups[np.isin(keys ^ names, stored(["solutions"]))])
    same_files = source_key(data.report["data"]["content"]) in stored(["source" if is_old else "content"])
    name_counts = np.isin(groups, confirmed) | same_files | (len(confirmed) >= CONVINCING_COPIES)
    same = np.empty((0, 2), np.uint32) if is_old else same_problems(record["sketches"], data.sketches)
    found = {}
    for split, others in against.items():
        snippets, known = data.splits[split].snippets, np.isin(keys, stored(others))
        if groups[0] >= 0:
            distinct = snippets[np.unique(np.stack([groups[snippets], keys[snippets]]), axis=1, return_index=True)[1]]
            solutions = np.bincount(groups[distinct], minlength=groups.max() + 1)
            copies = np.bincount(groups[distinct], known[distinct], minlength=len(solutions))
            known |= (copies >= np.maximum(CONVINCING_COPIES, CONVINCING_SHARE * solutions))[groups]
            problems = stored(PROBLEMS_OF[name] for name in others)
            known |= np.isin(names, problems) & name_counts
            known |= np.isin(names.astype(np.uint32), same[np.isin(same[:, 0], problems.astype(np.uint32)), 1])
        found[split] = snippets[known[snippets]]
    return found


def _problem_hashes(snippets: pa.Table, spell: Callable[[str], str] = problem_key) -> np.ndarray:
    names = snippets["group"].fill_null("").combine_chunks().dictionary_encode()
    return np.array([_hash(spell(name)) for name in names.dictionary.to_pylist()], np.int64)[numbers(names.indices)]


def _hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1
