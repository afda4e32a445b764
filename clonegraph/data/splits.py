"""Train, validation and test: the data's own splits where it has them, else whole problems dealt by the seed."""

from collections.abc import Callable

import numpy as np

from clonegraph.config import Config
from clonegraph.data.columns import split_name
from clonegraph.data.pool import Part, Pool
from clonegraph.data.sampling import count_pairs
from clonegraph.errors import InputError

SPLITS = ("train", "validation", "test")
HELDOUT_SHARE = 0.3
FEWEST_PROBLEMS = 2  # a split with fewer has no non-clones
DEALS = 20
# Most non-clones of a pair table straddle two splits, so a small one holds more out, to leave this many in each.
WANTED_PAIRS, LARGEST_HELDOUT_SHARE = 50, 0.45
INFERRED = "The data names no problems, so {:,} were inferred from its clone pairs and from how alike the code is."
NOT_INFERRED = (
    "The data names no problems, and too few could be inferred, so {:,} smaller units were dealt. "
    "A problem can be in several splits, so the test figures are not for unseen problems; add a group column."
)

Deal = Callable[[int], np.ndarray]
"""For a number of shuffled units, the position in SPLITS that each goes to."""


def make_splits(
    pool: Pool, groups: np.ndarray, config: Config, for_training: bool, infer: Callable[[Part], np.ndarray]
) -> tuple[dict[str, Part], list[str]]:
    """The splits, and notes for the user. `infer` gives the `infer_problems` of a part, for data without problems."""
    notes: list[str] = []

    def divide(part: Part, deal: Deal, names: tuple[str, ...] = SPLITS) -> dict[str, Part]:
        if groups[0] >= 0:
            _check_enough_problems(part, groups, names, config)
            return _divide(part, groups, groups, deal, names, config)
        *coarse, programs = infer(part)
        for level, units in enumerate([*coarse, programs]):
            sizes = np.bincount(units[part.snippets])
            if units is not programs and (
                sizes.max() * 2 > sizes.sum() or np.count_nonzero(sizes) < 2 * config.num_folds
            ):
                continue
            splits = _divide(part, units, groups, deal, names, config)
            notes[:] = [(NOT_INFERRED if level else INFERRED).format(np.count_nonzero(sizes))]
            if config.num_folds:
                break  # all folds must come from one deal
            if not any(missing_class(split, groups) for split in splits.values()):
                break
        if sum(split.rows for split in splits.values()) == part.rows:
            return splits
        return {
            name: split if name == "train" else _in_proportion(split, part, config) for name, split in splits.items()
        }

    splits = _choose_splits(pool, config, for_training, divide)
    if groups[0] < 0 and for_training and not notes:
        notes.append("The data names no problems, so its own splits are checked for shared programs alone.")
    return splits, notes


def _choose_splits(
    pool: Pool, config: Config, for_training: bool, divide: Callable[..., dict[str, Part]]
) -> dict[str, Part]:
    parts = {name: part for name, part in pool.parts.items() if len(part.snippets)}
    train, heldout = split_name(config.train_split), split_name(config.heldout_split)
    to_test = config.test_group_fraction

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
        share = HELDOUT_SHARE
        if part.pairs is not None and pool.snippets["group"].null_count:
            needed = 2 * np.sqrt(WANTED_PAIRS / max(int(np.sum(part.pairs[:, 2] == 0)), 1))
            share = float(np.clip(needed, HELDOUT_SHARE, LARGEST_HELDOUT_SHARE))
        return divide(part, _shares(1 - share, share * (1 - to_test), share * to_test))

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


def _check_enough_problems(part: Part, groups: np.ndarray, names: tuple[str, ...], config: Config) -> None:
    problems = np.count_nonzero(np.bincount(groups[part.snippets]))
    if problems < (needed := FEWEST_PROBLEMS * (config.num_folds or len(names))):
        into = f"{config.num_folds} folds" if config.num_folds else " and ".join(names)
        raise InputError(f"{config.dataset_name}: too few problems to split; {into} need {needed}, not {problems}")


def _divide(
    part: Part, units: np.ndarray, groups: np.ndarray, deal: Deal, names: tuple[str, ...], config: Config
) -> dict[str, Part]:
    """Deal whole units to the splits. Pairs that straddle two splits are lost."""
    rng = np.random.default_rng(config.data_seed)
    sizes = np.bincount(units[part.snippets], minlength=units.max() + 1)
    # A small pair table can be dealt so that a split is short of a class. Folds must all come from one deal.
    enough, most = 1 if groups[0] >= 0 else WANTED_PAIRS, -1
    for _ in range(1 if config.num_folds else DEALS):
        destination = np.full(len(sizes), -1)
        for stratum in (sizes > 1, sizes == 1):  # a lone snippet has no clone, so each split gets its share of both
            shuffled = rng.permutation(np.flatnonzero(stratum))
            destination[shuffled] = deal(len(shuffled))
        splits = {name: part.within(destination[units] == SPLITS.index(name)) for name in names}
        if (fewest := min(min(count_pairs(split, groups)) for split in splits.values())) > most:
            best, most = splits, fewest
        if most >= enough:
            break
    return best  # the caller's check names a split that lacks a class


def _in_proportion(split: Part, whole: Part, config: Config) -> Part:
    """Dealing loses non-clones alone, and F1 rises with the share of clones. So leave out as great a share of them."""
    assert split.pairs is not None and whole.pairs is not None
    before, clones = np.bincount(whole.pairs[:, 2], minlength=2), np.flatnonzero(split.pairs[:, 2])
    wanted = int(np.ceil((len(split.pairs) - len(clones)) * before[1] / max(before[0], 1)))
    if not 0 < wanted < len(clones):
        return split
    surplus = np.random.default_rng(config.data_seed).permutation(clones)[wanted:]
    return Part(split.snippets, np.delete(split.pairs, surplus, axis=0))
