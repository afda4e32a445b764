"""What a run is evaluated on: a split's snippets and pairs, less whatever the run has already seen."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data.corpus import Corpus, load_corpus
from clonegraph.data.leakage import overlap, source_key
from clonegraph.data.pool import Part, part_of_pairs
from clonegraph.data.sampling import sample_pairs
from clonegraph.data.sources import content_key, find_source
from clonegraph.data.splits import missing_class
from clonegraph.errors import InputError
from clonegraph.features.export_folder import is_export
from clonegraph.runs import Run
from clonegraph.storage import digest

# How the run's own data was read and split says nothing about other data.
DATA_SETTINGS = (
    "language",
    "code_column",
    "label_column",
    "group_column",
    "train_split",
    "heldout_split",
    "max_train_samples",
)
SMALLEST_CLEAN_SHARE = 0.05
FEW_PROBLEMS = 10
MANY_NEAR_DUPLICATES = 0.01
SPLIT_NOTES = {
    "train": "This is the train split: these are not test figures.",
    "validation": "This is the validation split, on which checkpoints and thresholds are chosen: not test figures.",
}


@dataclass(frozen=True)
class EvaluationSet:
    corpus: Corpus
    split: str
    snippets: np.ndarray  # sorted pool indices
    pairs: np.ndarray  # [n, 3] left, right, label, as positions in `snippets`: the pairs of the headline figures
    listed: np.ndarray  # every pair that data without problems lists; else `pairs` itself
    overlapping: np.ndarray  # pool indices of the split's snippets that a run had seen
    variant: str  # empty for the very pairs that the run's own settings give; else a digest of how they were chosen
    seed: int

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

    @property
    def has_problems(self) -> bool:
        return bool(self.groups[0] >= 0)

    @property
    def units(self) -> np.ndarray:
        """What the bootstrap resamples, per snippet."""
        return self.groups if self.has_problems else self.snippets

    def describe(self) -> dict[str, Any]:
        return {
            "dataset_name": self.corpus.report["data"]["name"],
            "fingerprint": self.corpus.fingerprint,
            "split": self.split,
            "snippets": len(self),
            "problems": len(np.unique(self.groups)) if self.has_problems else None,
            "resampled": "problems" if self.has_problems else "snippets",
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
        near = self.corpus.report["leakage"]["near_duplicates"].get(self.split, {}).get("snippets", 0)
        if near > MANY_NEAR_DUPLICATES * len(self):
            notes.append(f"{near:,} snippets are near-duplicates of code in an earlier split. They are included.")
        if empty := np.count_nonzero(self.lengths == 0):
            notes.append(f"{empty:,} snippets have no tokens (empty, or past a limit). Their pairs are counted.")
        if self.has_problems and (problems := len(np.unique(self.groups))) < FEW_PROBLEMS:
            notes.append(f"With only {problems} problems, the intervals understate the uncertainty.")
        return notes


def choose_trial(runs: Sequence[Run], split: str, flags: dict[str, Any]) -> EvaluationSet:
    """The trial for `runs[0]` on its own data, or on what `flags` (Config fields) select; fair to all `runs`."""
    run = runs[0]
    config, for_training, corpus = _load(run, split, flags)
    if split not in corpus.splits:
        raise InputError(f"{config.dataset_name} has no {split} split (it has: {', '.join(corpus.splits)})")
    snippets, pairs, groups = corpus.splits[split].snippets, corpus.splits[split].pairs, corpus.groups
    grouped = groups[0] >= 0

    seen = [overlap(_seen_before(each, split), corpus, split) for each in runs]
    overlapping = np.unique(np.concatenate(seen))
    keep = np.ones(len(groups), bool)
    keep[overlapping] = split == "train"

    limit = config.max_eval_samples if split == "validation" else config.max_test_samples
    is_published = corpus.report["data"]["benchmark"] and not grouped  # such pairs keep their own share of clones
    if is_published and split == "test":
        limit = flags.get("max_test_samples")
    draws_anew = not keep.all() or split == "train" or len(pairs) > (limit or len(pairs))
    available = corpus.report["splits"][split]["available_pairs"]
    if grouped and (not draws_anew or split == "train" or available == len(snippets) * (len(snippets) - 1) // 2):
        whole = Part(snippets)
    else:
        is_all = len(pairs) == available or is_export(config.dataset_name)  # an export keeps its sample alone
        whole = Part(snippets, pairs if is_all else _every_listed_pair(config, for_training, split))
    clean = whole.within(keep)
    _check_enough(whole, clean, groups, f"the {split} split of {config.dataset_name}")
    if draws_anew:
        balance = config.balance_subsamples and not is_published
        pairs = sample_pairs(clean, groups, limit, balance, np.random.default_rng(config.data_seed))
        _check_enough(clean, Part(clean.snippets, pairs), groups, f"a sample of {limit}")

    listed = pairs if grouped or clean.pairs is None or clean.rows == len(pairs) else clean.pairs
    snippets = clean.snippets if grouped else part_of_pairs(listed, len(groups)).snippets
    local = _as_positions(pairs, snippets)
    variant = ""
    fewer_for_a_rival = split != "train" and len(overlapping) > len(seen[0])
    if corpus.fingerprint != run.data_fingerprint or "max_test_samples" in flags or fewer_for_a_rival:
        variant = digest(corpus.fingerprint, flags.get("max_test_samples"), fewer_for_a_rival and overlapping.tolist())
    local_listed = local if listed is pairs else _as_positions(listed, snippets)
    return EvaluationSet(corpus, split, snippets, local, local_listed, overlapping, variant, config.data_seed)


def _load(run: Run, split: str, flags: dict[str, Any]) -> tuple[Config, bool, Corpus]:
    """The run's own data is split as it was for training, wherever it is found now."""
    if split == "validation" and "max_test_samples" in flags:
        flags = flags | {"max_eval_samples": flags["max_test_samples"]}
    if not Path(run.config.cache_dir).expanduser().is_dir():  # the run was made on another machine
        flags = {"cache_dir": Config.cache_dir} | flags
    own = replace(run.config, **flags)
    if is_export(own.dataset_name):
        if fixed := [name for name in DATA_SETTINGS if name in flags]:
            raise InputError(f"{own.dataset_name} is an export, already read and split; --{fixed[0]} cannot apply")
        return own, True, Corpus.load(Path(own.dataset_name).expanduser())
    if own.dataset_name != run.config.dataset_name:
        content = content_key(find_source(own.dataset_name), Path(own.cache_dir).expanduser())
        if source_key(content) not in run.seen_keys()["source"]:
            other = replace(run.config, **({name: getattr(Config, name) for name in DATA_SETTINGS} | flags))
            return other, False, load_corpus(other, for_training=False)
        say("These are the files that the run was trained on, so they are split as they were then")
    return own, True, load_corpus(own)


def _seen_before(run: Run, split: str) -> dict[str, np.ndarray]:
    """Validation data is expected to be what the run was tuned on, and is labelled as such."""
    seen = run.seen_keys()
    return {name: keys for name, keys in seen.items() if split == "test" or not name.startswith("validation")}


def _every_listed_pair(config: Config, for_training: bool, split: str) -> np.ndarray:
    unlimited = replace(config, max_train_samples=None, max_eval_samples=None, max_test_samples=None)
    with contextlib.redirect_stderr(io.StringIO()):  # the data's summary has just been shown
        return load_corpus(unlimited, for_training=for_training).splits[split].pairs


def _check_enough(whole: Part, clean: Part, groups: np.ndarray, where: str) -> None:
    left, total = len(clean.snippets), len(whole.snippets)
    missing = missing_class(clean, groups)
    if left < total and (missing or left < SMALLEST_CLEAN_SHARE * total):
        raise InputError(
            f"{total - left:,} of the {total:,} snippets in {where} overlap what was trained or tuned on "
            "(copies, or solutions to the same problems); too little is left for a clean figure"
        )
    if missing:
        raise InputError(f"{where} has no {missing}; evaluation needs both clones and non-clones")


def _as_positions(pairs: np.ndarray, snippets: np.ndarray) -> np.ndarray:
    return np.column_stack([np.searchsorted(snippets, pairs[:, :2]), pairs[:, 2]])
