"""The run format: the files of a run's folder are named, read and written here."""

import json
import platform
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
import yaml
from safetensors import SafetensorError

from clonegraph import hub, storage
from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.model import default_model
from clonegraph.model.calibration import Calibration, supported_rate

if TYPE_CHECKING:
    from clonegraph.features.subtokens import CodeTokenizer
    from clonegraph.model.embedder import Embedder
    from clonegraph.model.embedding_head import EmbeddingHead
    from clonegraph.model.network import GraphCodeBERTForCloneDetection

FORMAT_VERSION = 2
RUNS = Path("runs")
RUN_FILE = "run.json"  # written last: a run that has it is finished
CONFIG_FILE, LOG_FILE, SEEN_FILE, REPORT_FILE = "config.yaml", "log.jsonl", "seen.safetensors", "data_report.json"
WEIGHTS_FILE, HEAD_FILE, MODEL_CONFIG_FILE = "model.safetensors", "space.safetensors", "config.json"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_layout.json")
CHECKED_FILES = (WEIGHTS_FILE, HEAD_FILE, MODEL_CONFIG_FILE, *TOKENIZER_FILES, SEEN_FILE)
SENTENCE_TRANSFORMERS_MODULE = {
    "idx": 0,
    "name": "0",
    "path": "",
    "type": "clonegraph.sentence_encoder.SentenceEncoder",
}
LIBRARIES = ("torch", "transformers", "tokenizers", "pyarrow", "numpy")

Seen = dict[str, np.ndarray]


@dataclass(frozen=True)
class Run:
    """A finished run, an export of one, or a plain pretrained model."""

    folder: Path
    config: Config
    calibration: Calibration
    info: dict[str, Any]
    device: str = "auto"

    @classmethod
    def open(cls, name: str | Path | None = None, device: str = "auto") -> "Run":
        """By folder or Hub id; with neither, the newest finished run."""
        folder = find_run(None if name is None else str(name))
        if (folder / CONFIG_FILE).exists() or not (folder / MODEL_CONFIG_FILE).exists():
            return cls.load(folder, device)
        return cls.pretrained(str(name), device)

    @classmethod
    def load(cls, folder: Path, device: str = "auto") -> "Run":
        if not (folder / RUN_FILE).exists():
            hint = "it is unfinished; carry it on with --resume" if (folder / CONFIG_FILE).exists() else "it is no run"
            raise InputError(f"{folder} has no {RUN_FILE}: {hint}")
        info = storage.read_json(folder / RUN_FILE)
        if info.get("format_version") != 1:
            storage.check_format(folder / RUN_FILE, info.get("format_version"), FORMAT_VERSION)
        try:
            run = cls(folder, read_config(folder), Calibration(**info["calibration"]), info, device)
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / RUN_FILE} is damaged: {error}") from error
        return _from_version_1(run) if info["format_version"] == 1 else run

    @classmethod
    def pretrained(cls, name: str, device: str = "auto", **settings: Any) -> "Run":
        """A model as it comes, with the graph off and no threshold."""
        from clonegraph.features.architecture import for_checkpoint, most_positions

        folder = hub.weights_folder(name)
        length = min(most_positions(folder) or Config.code_length, Config.code_length)
        plain = {"code_length": length, "data_flow_length": 0, "lexical_size": 0, "word_size": 0, **settings}
        config = for_checkpoint(Config(model_name_or_path=name, **plain))
        files = [(path.name, path.stat().st_size) for path in sorted(folder.iterdir()) if path.is_file()]
        info = {"fingerprint": storage.digest(str(folder.resolve()), files, settings)}
        return cls(folder, config, Calibration.none(), info, device)

    @classmethod
    def default(cls, device: str = "auto") -> "Run":
        """A pretrained model with a few fitted constants, for those who have trained nothing."""
        constants = storage.read_json(default_model.CONSTANTS_FILE)
        run = cls.pretrained(default_model.MODEL, device, **default_model.SETTINGS)
        fingerprint = storage.digest(run.folder.name, constants, storage.read_json(default_model.COMMON_WORDS_FILE))
        info = {"fingerprint": fingerprint, "constants": constants}
        return replace(run, calibration=Calibration(**constants["calibration"]), info=info)

    @property
    def is_trained(self) -> bool:
        """False for a plain pretrained model."""
        return "steps" in self.info

    @property
    def fingerprint(self) -> str:
        return str(self.info["fingerprint"])

    @property
    def data_fingerprint(self) -> str:
        return str(self.info["data_fingerprint"])

    @cached_property
    def embedder(self) -> "Embedder":
        """Loaded on first use, since that takes torch."""
        from clonegraph.model.embedder import Embedder
        from clonegraph.model.runtime import Runtime

        runtime = Runtime.choose("fp32" if self.config.precision == "fp32" else "auto", self.device)
        embedder = Embedder(self.config, *self.read_model(), runtime)
        embedder.parser_digests = dict(self.info.get("parser_digests", {}))
        if self.is_trained and "parser_digests" not in self.info:
            _check_version_1_grammars(self)
        return embedder

    def read_model(self) -> tuple["CodeTokenizer", "GraphCodeBERTForCloneDetection", "EmbeddingHead | None"]:
        from safetensors.torch import load_file

        from clonegraph.features.subtokens import CodeTokenizer
        from clonegraph.model.embedding_head import EmbeddingHead
        from clonegraph.model.network import GraphCodeBERTForCloneDetection
        from clonegraph.model.whitening import Whitening

        self._check_files(CHECKED_FILES)
        network = GraphCodeBERTForCloneDetection.from_pretrained(self.folder, self.config)
        if self.info.get("format_version") == 1:  # it counted RoBERTa's positions from 2, whatever the pad id
            encoder: Any = network.encoder
            encoder.architecture = replace(encoder.architecture, pad_token_id=1)
        head = None
        if "constants" in self.info:
            head = default_model.default_head(self.info["constants"])
        elif not self.is_trained:
            head = EmbeddingHead(Whitening.none(network.encoder.hidden_size))
        elif not network.head:
            head = EmbeddingHead.from_tensors(load_file(self.folder / HEAD_FILE))
        return CodeTokenizer.load(self.folder), network, head

    def seen_keys(self) -> Seen:
        if not self.is_trained:
            return {}
        self._check_files((SEEN_FILE,))
        try:
            return safetensors.numpy.load_file(self.folder / SEEN_FILE)
        except SafetensorError as error:
            raise InputError(f"{self.folder / SEEN_FILE} is damaged: {error}") from error

    def log(self) -> list[dict[str, Any]]:
        """A line that a kill cut short is left out."""
        entries = []
        for line in (self.folder / LOG_FILE).read_bytes().splitlines() if (self.folder / LOG_FILE).exists() else []:
            with suppress(ValueError):
                entries.append(json.loads(line))
        return entries

    def _check_files(self, names: tuple[str, ...]) -> None:
        """Damaged weights, or another run's tokenizer, would load well enough and give other scores."""
        for name, expected in self.info.get("files", {}).items():
            if name in names and not (
                (self.folder / name).exists() and storage.file_digest(self.folder / name) == expected
            ):
                raise InputError(f"{self.folder / name} is missing, damaged or from another run")
        is_version_1 = self.info.get("format_version") == 1
        if is_version_1 and WEIGHTS_FILE in names and _version_1_fingerprint(self.folder) != self.fingerprint:
            raise InputError(f"the weights or the tokenizer in {self.folder} are damaged or from another run")


def write_run(
    folder: Path,
    tokenizer: "CodeTokenizer",
    network: "GraphCodeBERTForCloneDetection",
    head: "EmbeddingHead | None",
    seen: Seen,
    calibration: Calibration,
    facts: dict[str, Any],
) -> None:
    """Finish a run in a folder that has its settings. An export passes its run's whole record as `facts`."""
    from importlib.metadata import version

    from safetensors.torch import save

    from clonegraph.source.languages import grammar_versions

    settings, weights = network.checkpoint()
    weights = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in weights.items()}
    storage.write_bytes(folder / WEIGHTS_FILE, save(weights, metadata={"format": "pt"}))
    storage.write_json(folder / MODEL_CONFIG_FILE, settings)
    storage.write_json(folder / "modules.json", [SENTENCE_TRANSFORMERS_MODULE])
    tokenizer.save(folder)
    if head:
        storage.write_bytes(folder / HEAD_FILE, save(head.tensors()))
    storage.write_bytes(folder / SEEN_FILE, safetensors.numpy.save(seen))
    files = {name: storage.file_digest(folder / name) for name in CHECKED_FILES if (folder / name).exists()}
    versions = {name: version(name) for name in LIBRARIES} | {"python": platform.python_version()}
    record = {
        "finished": datetime.now(UTC).isoformat(timespec="microseconds"),
        "fingerprint": storage.digest({name: digest for name, digest in files.items() if name != SEEN_FILE}),
        "versions": versions | {"grammars": grammar_versions()},
        **facts,
        "format_version": FORMAT_VERSION,
        "calibration": asdict(calibration),
        "files": files,
    }
    storage.write_json(folder / RUN_FILE, record)


def write_config(folder: Path, config: Config) -> None:
    storage.write_text(folder / CONFIG_FILE, config.to_yaml())


def read_config(folder: Path) -> Config:
    try:
        values = yaml.safe_load((folder / CONFIG_FILE).read_bytes())
        version_1 = {"data_seed": values["seed"], "pooling": "cls" if values["objective"] == "pair" else "mean"}
        return Config(**version_1 | {"word_size": 0} | values)
    except (yaml.YAMLError, TypeError, KeyError) as error:
        raise InputError(f"{folder / CONFIG_FILE} cannot be read: {error}") from error


def inherited_keys(config: Config) -> Seen:
    """A run that starts from another has seen all that that one saw."""
    if config.from_scratch or not (hub.model_folder(config.model_name_or_path) / RUN_FILE).exists():
        return {}
    parent = Run.open(config.model_name_or_path)
    parent._check_files(CHECKED_FILES)
    return parent.seen_keys()


def finished_runs() -> list[Path]:
    return [path.parent for path in RUNS.glob(f"*/{RUN_FILE}")]


def find_run(name: str | None) -> Path:
    """A folder or a Hub id; with neither, the newest finished run."""
    if name is not None:
        if Path(name).parts[:1] == RUNS.parts and not Path(name).is_dir():
            raise InputError(f"{name} is not a folder")
        return hub.model_folder(name, [*hub.SMALL_FILES, WEIGHTS_FILE, HEAD_FILE, SEEN_FILE, LOG_FILE])
    if not (finished := finished_runs()):
        raise InputError(f"there is no finished run under {RUNS}/; train one, or name one with --run")
    folder = max(finished, key=lambda each: storage.read_json(each / RUN_FILE)["finished"])
    say(f"Using the newest finished run, {folder}")
    return folder


def _from_version_1(run: Run) -> Run:
    """It stated the false-positive rate that was asked for, however few non-clones there were to show it."""
    seen = run.seen_keys()
    evidence = len(seen["validation"]) * max(len(seen["validation_problems"]) - 1, 1) // 2
    rate = supported_rate(run.calibration.search_false_positive_rate, evidence)
    return replace(run, calibration=replace(run.calibration, search_false_positive_rate=rate))


def _check_version_1_grammars(run: Run) -> None:
    from clonegraph.source.languages import grammar_versions

    now = grammar_versions()
    if changed := [name for name, then in run.info["versions"]["grammars"].items() if now.get(name) != then]:
        say(f"warning: this run was trained with another version of {', '.join(changed)}, so its scores may shift")


def _version_1_fingerprint(folder: Path) -> str:
    contents = [storage.file_digest(folder / name) for name in (WEIGHTS_FILE, HEAD_FILE) if (folder / name).exists()]
    backend, layout = (folder / name for name in TOKENIZER_FILES)
    return storage.digest(contents, storage.digest(backend.read_text("utf-8", "replace"), storage.read_json(layout)))
