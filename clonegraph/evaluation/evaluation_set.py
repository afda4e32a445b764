"""What a model is evaluated on: a split's snippets and pairs, less repeats and whatever a run has already seen."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data.corpus import Corpus, Split, load_corpus
from clonegraph.data.leakage import overlap, source_key
from clonegraph.data.pool import Part, part_of_pairs
from clonegraph.data.sampling import sample_pairs
from clonegraph.data.sources import content_key, find_source
from clonegraph.data.splits import SPLITS, missing_class
from clonegraph.errors import InputError
from clonegraph.features.export_folder import is_export
from clonegraph.runs import Run
from clonegraph.storage import digest

# How the run's own data was read and split says nothing about other data.
DATA_SETTINGS = (
    "dataset_config",
    "encoding",
    "language",
    "code_column",
    "label_column",
    "group_column",
    "train_split",
    "heldout_split",
    "max_train_samples",
)
DEALING_SETTINGS = ("language", "data_seed", "num_folds", "max_test_samples")  # the same for all folds of one study
SMALLEST_CLEAN_SHARE = 0.05
FEW_PROBLEMS = 10
MANY_NEAR_DUPLICATES = 0.01
SPLIT_NOTES = {
    "train": "This is the train split: these are not test figures.",
    "validation": "This is the validation split, on which checkpoints and thresholds are chosen: not test figures.",
}


@dataclass(frozen=True)
class EvaluationSet:
    config: Config
    corpus: Corpus
    split: str
    snippets: np.ndarray  # sorted pool indices
    pairs: np.ndarray  # [n, 3] left, right, label, as positions in `snippets`: the pairs of the headline figures
    listed: np.ndarray  # every pair that data without problems lists; else `pairs` itself
    overlapping: np.ndarray  # pool indices of the split's snippets that a run had seen
    repeated_rows: int  # how many were left out
    variant: str  # empty for the very pairs that the run's own settings give; else a digest of how they were chosen
    source: int  # which of the run's own data sets this is, if `variant` is empty

    def __len__(self) -> int:
        return len(self.snippets)

    @cached_property
    def table(self) -> pa.Table:
        return self.corpus.snippets.take(self.snippets)

    @cached_property
    def groups(self) -> np.ndarray:
        return self.corpus.groups[self.snippets]

    @cached_property
    def languages(self) -> np.ndarray:
        return np.array(self.table["language"].to_pylist())

    @cached_property
    def lengths(self) -> np.ndarray:
        return pc.list_value_length(self.corpus.parsed["tokens"]).to_numpy()[self.snippets]

    @cached_property
    def is_distinct(self) -> np.ndarray:
        """False for a solution that has the tokens of an earlier one: any model ranks such a pair first."""
        if self.is_benchmark or not self.has_problems:
            return np.ones(len(self), bool)
        keys = self.corpus.parsed["copy_key"].take(self.snippets)
        return _is_first(self.table, keys) | (self.lengths == 0)

    @cached_property
    def tuning(self) -> Split | None:
        """The data's validation pairs, as positions in their snippets, if they can set a threshold."""
        validation = self.corpus.splits.get("validation")
        if validation is None or len(np.unique(validation.pairs[:, 2])) < 2:
            return None
        snippets = np.unique(validation.pairs[:, :2])
        return Split(snippets, _as_positions(validation.pairs, snippets))

    @property
    def has_train(self) -> bool:
        return "train" in self.corpus.splits and len(self.corpus.splits["train"].snippets) > 0

    @property
    def has_problems(self) -> bool:
        return bool(self.groups[0] >= 0)

    @property
    def is_benchmark(self) -> bool:
        return bool(self.corpus.report["data"]["benchmark"])

    @property
    def units(self) -> np.ndarray:
        """What the bootstrap resamples, per snippet."""
        return self.groups if self.has_problems else self.snippets

    def describe(self) -> dict[str, Any]:
        return {
            "dataset_name": self.corpus.report["data"]["name"],
            "content": source_key(self.corpus.report["data"]["content"]),
            "fingerprint": self.corpus.fingerprint,
            "variant": self.variant,
            **{name: getattr(self.config, name) for name in (*DEALING_SETTINGS, "fold")},
            "split": self.split,
            "snippets": len(self),
            "problems": len(np.unique(self.groups)) if self.has_problems else None,
            "resampled": "problems" if self.has_problems else "snippets",
            "repeated_snippets": self.repeated_rows + int(np.count_nonzero(~self.is_distinct)),
            "overlapping_snippets": len(self.overlapping),
            "overlapping_examples": self.corpus.snippets["id"].take(self.overlapping[:20]).to_pylist(),
        }

    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        notes = [SPLIT_NOTES[self.split]] if self.split in SPLIT_NOTES else []
        if len(self.overlapping):
            fate = "They are included." if self.split == "train" else "They are left out of every figure and file."
            total = len(self.corpus.splits[self.split].snippets)
            notes.append(
                f"{len(self.overlapping):,} of {total:,} snippets overlap what was trained or tuned on. {fate}"
            )
        if self.repeated_rows:
            notes.append(f"{self.repeated_rows:,} rows repeat an earlier row's code and problem. They are left out.")
        if copies := np.count_nonzero(~self.is_distinct):
            notes.append(f"{copies:,} solutions repeat another's tokens. MAP@R and all pairs count each program once.")
        near = self.corpus.report["leakage"]["near_duplicates"].get(self.split, {}).get("snippets", 0)
        if near > MANY_NEAR_DUPLICATES * len(self):
            notes.append(f"{near:,} snippets are near-duplicates of code in an earlier split. They are included.")
        if empty := np.count_nonzero(self.lengths == 0):
            notes.append(f"{empty:,} snippets have no tokens (empty, or past a limit). Their pairs are counted.")
        if self.has_problems and 1 < (problems := len(np.unique(self.groups))) < FEW_PROBLEMS:
            notes.append(f"With only {problems} problems, the intervals understate the uncertainty.")
        notes += self.corpus.report.get("notes", [])
        if not self.has_train:
            notes.append("The data has no train split, so TF-IDF is fitted on the evaluated snippets.")
        if self.pairs[:, 2].all():
            notes.append("Every pair is a clone, so there is recall alone. Calling everything a clone would score 1.")
        elif not self.pairs[:, 2].any():
            notes.append("No pair is a clone, so there is the false-positive rate alone.")
        elif not self.tuning:
            notes.append("The data has no validation split, so TF-IDF alone gets its best threshold in hindsight.")
        return notes


def choose_sets(runs: Sequence[Run], split: str, names: Sequence[str], flags: dict[str, Any]) -> list[EvaluationSet]:
    """A set for each data set in `names`, or else each of the first trained run's. `flags` are Config fields."""
    run = next((each for each in runs if each.is_trained), runs[0])
    if not run.is_trained and not names:
        raise InputError("a plain pretrained model has no data of its own; name some with --dataset_name")
    if split == "validation" and "max_test_samples" in flags:
        flags = flags | {"max_eval_samples": flags["max_test_samples"]}
    if not Path(run.config.cache_dir).expanduser().is_dir():  # the run was made on another machine
        flags = {"cache_dir": Config.cache_dir} | flags
    sets: dict[str, EvaluationSet] = {}
    for name in names or [one.dataset_name for one in run.config.sources]:
        for config, for_training, corpus in _load(run, name, flags):
            sets.setdefault(corpus.fingerprint, _clean_set(runs, split, flags, config, for_training, corpus))
    return list(sets.values())


def _load(run: Run, name: str, flags: dict[str, Any]) -> Iterator[tuple[Config, bool, Corpus]]:
    """The run's own data is split as it was for training, wherever it is found now."""
    own = replace(run.config, dataset_name=name, more_datasets=[], **flags)
    if is_export(name):
        if fixed := [setting for setting in (*DATA_SETTINGS, "data_seed") if setting in flags]:
            raise InputError(f"{name} is an export, already read and split; --{fixed[0]} cannot apply")
        corpus = Corpus.load(Path(name).expanduser())
        yield from ((own, True, corpus.source(number)) for number in range(len(corpus.source_names)))
    elif run.is_trained and _is_own(run, own):
        yield own, True, load_corpus(own)
    else:
        defaults = {setting: getattr(Config, setting) for setting in (*DATA_SETTINGS, "num_folds", "fold")}
        other = replace(own, **(defaults | flags))
        if not run.is_trained:
            # Its threshold needs a validation split, and its figures should stand beside those of trained runs.
            with contextlib.suppress(InputError):
                yield other, True, load_corpus(other)
                return
        yield other, False, load_corpus(other, for_training=False)


def _is_own(run: Run, config: Config) -> bool:
    if config.dataset_name in [one.dataset_name for one in run.config.sources]:
        return True
    content = content_key(find_source(config.dataset_name, config.dataset_config), Path(config.cache_dir).expanduser())
    if is_same := source_key(content) in run.seen_keys()["source"]:
        say("These are the files that the run was trained on, so they are split as they were then")
    return is_same


def _clean_set(
    runs: Sequence[Run], split: str, flags: dict[str, Any], config: Config, for_training: bool, corpus: Corpus
) -> EvaluationSet:
    if split not in corpus.splits:
        raise InputError(f"{config.dataset_name} has no {split} split (it has: {', '.join(corpus.splits)})")
    snippets, pairs, groups = corpus.splits[split].snippets, corpus.splits[split].pairs, corpus.groups
    grouped, is_benchmark = groups[0] >= 0, corpus.report["data"]["benchmark"]
    available = corpus.report["splits"][split]["available_pairs"]
    lists_snippets = grouped and available == len(snippets) * (len(snippets) - 1) // 2

    seen = [overlap(_seen_before(each, split), corpus, split) for each in runs]
    overlapping = np.unique(np.concatenate(seen))
    is_unseen, is_first = np.ones((2, len(groups)), bool)
    is_unseen[overlapping] = split == "train"
    if lists_snippets and not is_benchmark:
        table = corpus.snippets.take(snippets)
        is_first[snippets] = _is_first(table, table["code"])

    limit = config.max_eval_samples if split == "validation" else config.max_test_samples
    is_published = is_benchmark and not grouped  # such pairs keep their own share of clones
    if is_published and split == "test":
        limit = flags.get("max_test_samples")
    draws_anew = not (is_unseen & is_first).all() or split == "train" or len(pairs) > (limit or len(pairs))
    if lists_snippets or (grouped and (not draws_anew or split == "train")):
        whole = Part(snippets).within(is_first)
    else:
        is_all = len(pairs) == available or is_export(config.dataset_name)  # an export keeps its sample alone
        whole = Part(snippets, pairs if is_all else _every_listed_pair(config, for_training, split))
    clean = whole.within(is_unseen)
    _check_enough(whole, clean, groups, f"the {split} split of {config.dataset_name}")
    if draws_anew:
        random = np.random.default_rng([config.data_seed, SPLITS.index(split)])  # as the corpus draws its own
        pairs = sample_pairs(clean, groups, limit, config.balance_subsamples and not is_published, random)
        if (missing := missing_class(Part(clean.snippets, pairs), groups)) != missing_class(clean, groups):
            raise InputError(f"a sample of {limit} has no {missing}; raise --max_test_samples")

    listed = pairs if grouped or clean.pairs is None or clean.rows == len(pairs) else clean.pairs
    snippets = clean.snippets if grouped else part_of_pairs(listed, len(groups)).snippets
    local = _as_positions(pairs, snippets)
    local_listed = local if listed is pairs else _as_positions(listed, snippets)

    run = runs[0]
    own = run.info.get("data_fingerprints", [run.data_fingerprint]) if run.is_trained else []
    for_a_rival = split != "train" and len(overlapping) > len(seen[0]) and overlapping.tolist()
    other_seed = [config.data_seed] if config.data_seed != run.config.data_seed else []
    is_own = corpus.fingerprint in own and not ("max_test_samples" in flags or for_a_rival or other_seed)
    variant = "" if is_own else digest(corpus.fingerprint, flags.get("max_test_samples"), for_a_rival, *other_seed)
    source, repeats = own.index(corpus.fingerprint) if is_own else 0, int(np.count_nonzero(~is_first))
    return EvaluationSet(config, corpus, split, snippets, local, local_listed, overlapping, repeats, variant, source)


def _seen_before(run: Run, split: str) -> dict[str, np.ndarray]:
    """Validation data is expected to be what the run was tuned on, and is labelled as such."""
    seen = run.seen_keys()
    return {name: keys for name, keys in seen.items() if split == "test" or not name.startswith("validation")}


def _is_first(snippets: pa.Table, identity: pa.ChunkedArray) -> np.ndarray:
    """For each snippet: whether no earlier one has its problem, language and `identity`."""
    first: dict[tuple[Any, ...], int] = {}
    keys = zip(snippets["group"].to_pylist(), snippets["language"].to_pylist(), identity.to_pylist(), strict=True)
    return np.array([first.setdefault(key, row) == row for row, key in enumerate(keys)], bool)


def _every_listed_pair(config: Config, for_training: bool, split: str) -> np.ndarray:
    unlimited = replace(config, max_train_samples=None, max_eval_samples=None, max_test_samples=None)
    with contextlib.redirect_stderr(io.StringIO()):  # the data's summary has just been shown
        return load_corpus(unlimited, for_training=for_training).splits[split].pairs


def _check_enough(whole: Part, clean: Part, groups: np.ndarray, where: str) -> None:
    left, total = len(clean.snippets), len(whole.snippets)
    if missing_class(whole, groups) == "pairs":
        raise InputError(f"{where} has no pairs of different rows")
    if left < SMALLEST_CLEAN_SHARE * total or missing_class(clean, groups) != missing_class(whole, groups):
        raise InputError(
            f"{total - left:,} of the {total:,} snippets in {where} overlap what was trained or tuned on "
            "(copies, or solutions to the same problems); too little is left for a clean figure"
        )


def _as_positions(pairs: np.ndarray, snippets: np.ndarray) -> np.ndarray:
    return np.column_stack([np.searchsorted(snippets, pairs[:, :2]), pairs[:, 2]])
