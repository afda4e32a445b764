"""Train, validation and test: the data's own splits where it has them, else whole problems dealt by the seed."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from clonegraph.config import Config
from clonegraph.data.arrow import numbers
from clonegraph.data.columns import split_name
from clonegraph.data.pool import Part, Pool
from clonegraph.data.sampling import count_pairs
from clonegraph.errors import InputError

SPLITS = ("train", "validation", "test")
HELDOUT_SHARE = 0.3
FEWEST_PROBLEMS = 2  # a split with fewer has no non-clones
DEALS = 20

Deal = Callable[[int], np.ndarray]
"""For a number of shuffled units, the position in SPLITS that each goes to."""


def make_splits(pool: Pool, groups: np.ndarray, config: Config, for_training: bool) -> dict[str, Part]:
    parts = {name: part for name, part in pool.parts.items() if len(part.snippets)}
    train, heldout = split_name(config.train_split), split_name(config.heldout_split)
    to_test = config.test_group_fraction

    def divide(part: Part, deal: Deal, names: tuple[str, ...] = SPLITS) -> dict[str, Part]:
        return _divide(part, pool.snippets, groups, deal, names, config)

    if for_training and config.num_folds:
        return divide(_united(list(parts.values())), _folds(config.num_folds, config.fold))
    for flag, name, usual in (("train_split", train, "train"), ("heldout_split", heldout, "validation")):
        if for_training and name not in parts and (name != usual or (name == "train" and len(parts) > 1)):
            found = ", ".join(filter(None, parts)) or "none"
            raise InputError(f"{config.dataset_name} has no split {name!r} (it has: {found}); see --{flag}")
    if len(parts) == 1:
        (part,) = parts.values()
        if not for_training:
            return {"test": part}
        return divide(part, _shares(1 - HELDOUT_SHARE, HELDOUT_SHARE * (1 - to_test), HELDOUT_SHARE * to_test))

    if for_training and train == heldout:
        raise InputError(f"--train_split and --heldout_split both name {train!r}")
    splits = {"train": parts.pop(train)} if train in parts else {}
    if "validation" in parts and "test" in parts:
        return splits | {name: parts[name] for name in SPLITS[1:]}
    if heldout in parts:
        return splits | divide(parts[heldout], _shares(0, 1 - to_test, to_test), SPLITS[1:])
    if "test" not in parts:
        raise InputError(
            f"{config.dataset_name} has no validation or test split; "
            f"choose one of {', '.join(parts)} with --heldout_split"
        )
    if for_training:
        splits = divide(splits["train"], _shares(1 - HELDOUT_SHARE / 2, HELDOUT_SHARE / 2, 0), SPLITS[:2])
    return splits | {"test": parts["test"]}


def missing_class(part: Part, groups: np.ndarray) -> str | None:
    """What a split lacks to be of use, if anything."""
    non_clones, clones = count_pairs(part, groups)
    return None if clones and non_clones else "non-clones" if clones else "clones" if non_clones else "pairs"


def _shares(*shares: float) -> Deal:
    def deal(units: int) -> np.ndarray:
        wanted = np.array(shares)
        fewest = min(FEWEST_PROBLEMS, units // int(np.count_nonzero(wanted)))
        counts = np.where(wanted > 0, np.maximum(np.round(wanted * units), fewest), 0).astype(int)
        while excess := counts.sum() - units:
            counts[np.argmax(counts if excess > 0 else wanted)] -= np.sign(excess)
        return np.repeat(np.arange(len(SPLITS)), counts)

    return deal


def _folds(folds: int, fold: int) -> Deal:
    split_of_fold = np.zeros(folds, int)
    split_of_fold[[(fold + 1) % folds, fold]] = 1, 2
    return lambda units: split_of_fold[np.arange(units) % folds]


def _united(parts: list[Part]) -> Part:
    pairs = [part.pairs for part in parts if part.pairs is not None]
    snippets = np.unique(np.concatenate([part.snippets for part in parts]))
    return Part(snippets, np.concatenate(pairs) if pairs else None)


def _divide(
    part: Part, snippets: pa.Table, groups: np.ndarray, deal: Deal, names: tuple[str, ...], config: Config
) -> dict[str, Part]:
    """Deal whole units to the splits. Pairs that straddle two splits are lost."""
    grouped = groups[0] >= 0
    if grouped:
        problems = np.count_nonzero(np.bincount(groups[part.snippets]))
        if problems < (needed := FEWEST_PROBLEMS * (config.num_folds or len(names))):
            into = f"{config.num_folds} folds" if config.num_folds else " and ".join(names)
            raise InputError(f"{config.dataset_name}: too few problems to split; {into} need {needed}, not {problems}")
    rng = np.random.default_rng(config.data_seed)
    for units in [groups] if grouped else _clusters(part, snippets):
        sizes = np.bincount(units[part.snippets], minlength=units.max() + 1)
        # A small pair table can be dealt so that a split lacks a class. Folds must all come from one deal.
        for _ in range(1 if config.num_folds else DEALS):
            destination = np.full(len(sizes), -1)
            for stratum in (sizes > 1, sizes == 1):  # a lone snippet has no clone, so each split gets its share of both
                shuffled = rng.permutation(np.flatnonzero(stratum))
                destination[shuffled] = deal(len(shuffled))
            splits = {name: part.within(destination[units] == SPLITS.index(name)) for name in names}
            if config.num_folds or not any(missing_class(split, groups) for split in splits.values()):
                return splits
    return splits  # the caller's check names the split that lacks a class


def _clusters(part: Part, snippets: pa.Table) -> Iterator[np.ndarray]:
    """Units for data without problems, those that lose the fewest pairs first: linked by any pair, by clones, alone."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    assert part.pairs is not None
    texts = numbers(snippets["code"].combine_chunks().dictionary_encode().indices)  # one text can have several ids
    for links in (part.pairs, part.pairs[part.pairs[:, 2] == 1]):
        graph = coo_array((np.ones(len(links), bool), texts[links[:, :2].T]), shape=(len(texts), len(texts)))
        units = connected_components(graph, directed=False)[1][texts]
        if np.bincount(units[part.snippets]).max() <= len(part.snippets) / 4:
            yield units
    yield texts
