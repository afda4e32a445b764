"""Every setting of a run, checked where it is built."""

from dataclasses import dataclass
from typing import Literal

from clonegraph.errors import InputError

SCRATCH = "scratch"


@dataclass(frozen=True)
class Config:
    """Settings for preprocessing and training. A flag beats the --config file, which beats the --preset."""

    dataset_name: str = "PoolC/1-fold-clone-detection-600k-5fold"
    """A Hub id, a file, a folder, or "demo" for the data that ships with clonegraph."""
    language: str | None = None
    """The language of data that names none (else Python), or a comma list to select from a mixed table."""
    code_column: str | None = None
    """The code column of a snippet table, or the two of a pair table as "a,b", if the names are unusual."""
    label_column: str | None = None
    """The label column of a pair table, if its name is unusual."""
    group_column: str | None = None
    """The problem column of a snippet table, or the two of a pair table as "a,b", if the names are unusual."""
    train_split: str = "train"
    """The data's split to train on."""
    heldout_split: str = "val"
    """The data's split that validation and test are carved from, unless it has both already."""
    test_group_fraction: float = 0.5
    """The share of held-out problems that goes to test."""
    num_folds: int = 0
    """Cross-validate: deal all problems into this many folds instead of using the data's splits."""
    fold: int = 0
    """Which fold is the test split; the next one is validation."""
    max_train_samples: int | None = None
    """The most training pairs to keep."""
    max_eval_samples: int | None = 20_000
    """The most validation pairs to keep."""
    max_test_samples: int | None = 20_000
    """The most test pairs to keep."""
    balance_subsamples: bool = True
    """Draw as many clones as non-clones when pairs are sampled."""
    class_weighting: Literal["auto", "on", "off"] = "auto"
    """Weight the pair loss by class; auto does so when the majority class exceeds class_weight_threshold."""
    class_weight_threshold: float = 0.6
    """The majority share above which auto turns class weights on."""
    seed: int = 42
    """Seeds the splits, the samples and training."""
    cache_dir: str = "~/.cache/clonegraph"
    """Where pools and features are cached."""
    preprocessing_num_workers: int | None = None
    """Processes that parse code; one per core by default."""
    objective: Literal["contrastive", "pair"] = "contrastive"
    """Learn vectors that are compared by cosine, or the original's classifier over a pair."""

    def __post_init__(self) -> None:
        if not 0 < self.test_group_fraction < 1:
            raise InputError("test_group_fraction must lie between 0 and 1")
