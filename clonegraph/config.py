"""Every setting of a run, checked where it is built."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, get_args

import yaml

from clonegraph.errors import InputError

SCRATCH = "scratch"
BUILT_IN_OBJECTIVES = ("contrastive", "pair")


@dataclass(frozen=True)
class Config:
    """Settings for preprocessing and training. A flag beats the --config file, which beats the --preset."""

    dataset_name: str = "PoolC/1-fold-clone-detection-600k-5fold"
    """A Hub id (ID@REVISION pins it), a file, a folder, or "demo". Give it several times for several sources."""
    more_datasets: list[str] = field(default_factory=list)
    """Further sources to train on. Giving --dataset_name several times fills it."""
    dataset_config: str | None = None
    """Which configuration to read, of a Hub data set that has several."""
    encoding: str | None = None
    """The encoding of text that is not Unicode, such as cp1251 or gbk."""
    language: str | None = None
    """The language of data that names none (else Python), or a comma list to select from a mixed table."""
    code_column: str | None = None
    """The code column of a snippet table, or the two of a pair table as "a,b", if the names are unusual."""
    label_column: str | None = None
    """The label column of a pair table, if its name is unusual."""
    group_column: str | None = None
    """The problem column, or the two of a pair table as "a,b"; for nested folders, the depth of the problem."""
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
    data_seed: int = 42
    """Seeds the splits and the samples of pairs. Runs are comparable when it is the same."""
    cache_dir: str = "~/.cache/clonegraph"
    """Where pools and features are cached."""
    preprocessing_num_workers: int | None = None
    """Processes that parse code; one per core by default."""

    model_name_or_path: str = "microsoft/graphcodebert-base"
    """Any model that transformers loads (Hub id, ID@REVISION, folder or run), or "scratch" for random weights."""
    pooling: Literal["auto", "mean", "cls", "max", "lasttoken", "weightedmean"] = "auto"
    """How a vector is made of the model's outputs. auto follows the checkpoint, and else takes the mean."""
    num_layers: int | None = None
    """Keep only the first layers of a checkpoint; from scratch, the number of layers (3)."""
    hidden_size: int = 256
    """The width of a model from scratch, a multiple of 64."""
    tokenizer: Literal["bpe", "word"] = "bpe"
    """The kind of tokenizer fitted for a model from scratch. A checkpoint brings its own."""
    vocab_size: int = 2000
    """The most tokens that a fitted tokenizer has."""
    split_boundary: Literal["none", "ascii", "unicode", "nul"] = "ascii"
    """Where text is cut before BPE merges are learned."""
    split_probability: float = 1.0
    """The chance that such a cut is made; lower values learn tokens that span several words."""
    min_frequency: int = 2
    """How often a word must occur to enter a word-level vocabulary."""
    glove_path: str | None = None
    """Word vectors in GloVe's format, to extend a word-level vocabulary and start its embeddings."""

    code_length: int = 512
    """Slots for code in one window, three of them reserved."""
    data_flow_length: int = 128
    """Further slots for data-flow nodes; 0 turns the graph off."""
    compact_input: bool = False
    """Give a checkpoint names as words, without punctuation or unused code: far fewer slots."""
    windows: bool = True
    """Score long code through overlapping windows, instead of cutting it."""
    window_stride: int | None = None
    """Sub-tokens from one window to the next; three quarters of a window by default."""
    truncation_side: Literal["right", "left"] = "right"
    """The side that long code loses in training, and in scoring without windows."""
    drop_long_snippets: bool = False
    """Leave code that does not fit one window out of training. Validation and test keep it."""
    structure_embeddings: bool = False
    """Add embeddings of each token's depth, sibling index and node type."""

    seed: int = 42
    """Seeds training. It leaves the splits as they are."""
    objective: str = "contrastive"
    """contrastive learns vectors, pair is the original's classifier, and module.Class or file.py:Class is your own."""
    batch_size: int = 128
    """Snippets in a step over all ranks; pairs, when training is from pairs."""
    solutions_per_problem: int = 4
    """How many solutions of each problem a contrastive batch has."""
    temperature: float = 0.07
    """Divides cosines in the contrastive loss."""
    class_proxies: bool = True
    """Also compare each snippet with a learned vector for every training problem."""
    rename_probability: float = 0.5
    """The chance that a training snippet has half of its variables renamed when it is drawn."""
    lexical_size: int = 256
    """Dimensions of the vector that are learned from runs of tokens, beside the encoder's; 0 leaves them out."""
    word_size: int = 256
    """Dimensions of the vector that hold a bag of words, which needs no training; 0 leaves them out."""
    learning_rate: float = 5e-5
    """The peak rate of AdamW, reached after the warm-up and falling linearly to zero."""
    matrix_learning_rate: float = 1e-4
    """The peak rate of Muon, for the layers' matrices. Unless given, it follows learning_rate; 0 turns it off."""
    freeze_word_embeddings: bool = False
    """Keep a checkpoint's word embeddings as they are, which saves time on a CPU."""
    warmup_fraction: float = 0.1
    """The share of training in which the rate rises."""
    weight_decay: float = 0.01
    """Decoupled decay, on matrices only."""
    max_grad_norm: float = 1.0
    """Gradients are clipped to this norm."""
    dropout: float = 0.1
    """On embeddings and on each block's output. Attention weights have none."""
    pretrain_fraction: float = 0.0
    """The share of the budget spent first on predicting masked tokens of the train split."""
    num_epochs: float = 8.0
    """Passes over the train split, when neither max_steps nor max_minutes is set."""
    max_steps: int | None = None
    """Stop after this many steps, with the schedule fitted to them."""
    max_minutes: float | None = None
    """Stop after this long, with the schedule fitted to it. Preprocessing and the last calibration come on top."""
    num_validations: int = 6
    """How many times training validates and keeps the checkpoint if it is the best so far."""
    validation_snippets: int | None = None
    """Choose checkpoints on a sample of this many validation snippets of each source."""
    calibration_snippets: int | None = None
    """Fit the thresholds on a sample of this many validation snippets of each source."""
    search_false_positive_rate: float = 0.001
    """The share of validation non-clones that the threshold for searching lets through."""

    device: str = "auto"
    """cpu, cuda or cuda:N; auto takes a GPU if there is one."""
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    """auto takes bf16 where the hardware has it, else fp16 on a GPU and fp32 on a CPU."""
    int8_scoring: bool = False
    """Under precision auto, score in 8-bit integers on a CPU that lacks bf16. For BERT, RoBERTa and ModernBERT."""
    compile: Literal["auto", "on", "off"] = "auto"
    """Compile the encoder on a GPU; auto does so when the run is long enough to repay it."""
    max_tokens_per_pass: int | None = None
    """Larger batches take several passes, with the same gradients. By default, what the device has memory for."""
    output_dir: str | None = None
    """The run's folder; a new one under runs/ by default."""
    checkpoint_minutes: float = 5.0
    """How often the state that --resume needs is saved."""
    resume: bool = False
    """Carry on the run in output_dir, or the newest unfinished one, from its last checkpoint."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is None and type(None) not in get_args(setting.type):
                raise InputError(f"{setting.name} needs a value")
            if isinstance(value, int | float) and not isinstance(value, bool):
                _check_number(setting.name, value)
        stride = self.window_stride or 1
        for holds, message in (
            (
                self.objective in BUILT_IN_OBJECTIVES or "." in self.objective or ":" in self.objective,
                f"objective is contrastive, pair or the import path of a class, not {self.objective!r}",
            ),
            (self.code_length >= 8, "code_length must be at least 8"),
            (self.code_length + self.data_flow_length <= 8192, "code_length + data_flow_length must be at most 8192"),
            (stride <= self.code_length - 3, "window_stride must be at most code_length - 3, or windows leave gaps"),
            (self.hidden_size % 64 == 0, "hidden_size must be a multiple of 64"),
            (self.num_folds == 0 or self.num_folds >= 3, "num_folds must be at least 3: train, validation and test"),
            (self.fold < max(self.num_folds, 1), "fold must be less than num_folds"),
            (self.solutions_per_problem >= 2, "solutions_per_problem must be at least 2"),
            (self.batch_size >= 2, "batch_size must be at least 2"),
            (not self.glove_path or self.tokenizer == "word", "glove_path needs --tokenizer word"),
            (self.tokenizer == "bpe" or self.from_scratch, "--tokenizer word needs --model_name_or_path scratch"),
        ):
            if not holds:
                raise InputError(message)

    @property
    def sources(self) -> list["Config"]:
        """These settings for each data set by itself."""
        return [replace(self, dataset_name=name, more_datasets=[]) for name in (self.dataset_name, *self.more_datasets)]

    def with_paths(self, change: Callable[[str], str]) -> "Config":
        """With `change` applied to each setting that may name a local file."""
        names = ("dataset_name", "model_name_or_path", "glove_path")
        paths: dict[str, Any] = {name: change(value) for name in names if (value := getattr(self, name))}
        return replace(self, more_datasets=list(map(change, self.more_datasets)), **paths)

    def to_yaml(self) -> str:
        return yaml.safe_dump(asdict(self), sort_keys=False, allow_unicode=True)

    @property
    def from_scratch(self) -> bool:
        return self.model_name_or_path == SCRATCH


_MAY_BE_ZERO = {
    "seed",
    "data_seed",
    "fold",
    "num_folds",
    "data_flow_length",
    "weight_decay",
    "split_probability",
    "dropout",
}
_MAY_BE_ZERO |= {
    "warmup_fraction",
    "pretrain_fraction",
    "word_size",
    "lexical_size",
    "matrix_learning_rate",
    "rename_probability",
}
_BELOW_ONE = {"test_group_fraction", "warmup_fraction", "pretrain_fraction", "dropout", "search_false_positive_rate"}
_AT_MOST_ONE = {"split_probability", "rename_probability", "class_weight_threshold"}


def _check_number(name: str, value: float) -> None:
    if not math.isfinite(value) or value < 0 or (value == 0 and name not in _MAY_BE_ZERO):
        raise InputError(f"{name} must be {'zero or more' if name in _MAY_BE_ZERO else 'positive'}, not {value}")
    if (name in _BELOW_ONE and value >= 1) or (name in _AT_MOST_ONE and value > 1):
        raise InputError(f"{name} must be {'below' if name in _BELOW_ONE else 'at most'} 1, not {value}")
