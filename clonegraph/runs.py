"""A run's folder: finding one, and reading what it records."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from safetensors import SafetensorError
from safetensors.numpy import load_file

from clonegraph import hub, storage
from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.model.calibration import Calibration

if TYPE_CHECKING:
    from clonegraph.model.embedder import Embedder

FORMAT_VERSION = 1
RUNS = Path("runs")
RUN_FILE = "run.json"  # written last: a run that has it is finished
CONFIG_FILE, LOG_FILE, SEEN_FILE, REPORT_FILE = "config.yaml", "log.jsonl", "seen.safetensors", "data_report.json"


@dataclass(frozen=True)
class Run:
    folder: Path
    config: Config
    calibration: Calibration
    info: dict[str, Any]
    device: str = "auto"

    @classmethod
    def load(cls, folder: Path, device: str = "auto") -> "Run":
        if not (folder / RUN_FILE).exists():
            hint = "it is unfinished; carry it on with --resume" if (folder / CONFIG_FILE).exists() else "it is no run"
            raise InputError(f"{folder} has no {RUN_FILE}: {hint}")
        info = storage.read_json(folder / RUN_FILE)
        storage.check_format(folder / RUN_FILE, info.get("format_version"), FORMAT_VERSION)
        return cls(folder, read_config(folder), Calibration(**info["calibration"]), info, device)

    @classmethod
    def open(cls, name: str | Path | None = None, device: str = "auto") -> "Run":
        """By folder or Hub id; with neither, the newest finished run."""
        return cls.load(find_run(None if name is None else str(name)), device)

    @cached_property
    def embedder(self) -> "Embedder":
        """Loaded on first use, since that takes torch."""
        from clonegraph.model.embedder import Embedder

        return Embedder(self.folder, self.config)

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

    def seen_keys(self) -> dict[str, np.ndarray]:
        return read_seen_keys(self.folder)

    def log(self) -> list[dict[str, Any]]:
        path = self.folder / LOG_FILE
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def read_seen_keys(folder: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(folder / SEEN_FILE)
    except SafetensorError as error:
        raise InputError(f"{folder / SEEN_FILE} is damaged: {error}") from error


def read_config(folder: Path) -> Config:
    try:
        values = yaml.safe_load((folder / CONFIG_FILE).read_bytes())
        return Config(**{"data_seed": values["seed"]} | values)
    except (yaml.YAMLError, TypeError) as error:
        raise InputError(f"{folder / CONFIG_FILE} cannot be read: {error}") from error


def finished_runs() -> list[Path]:
    return [path.parent for path in RUNS.glob(f"*/{RUN_FILE}")]


def find_run(name: str | None) -> Path:
    """A folder or a Hub id; with neither, the newest finished run."""
    if name is not None:
        if Path(name).parts[:1] == RUNS.parts and not Path(name).is_dir():
            raise InputError(f"{name} is not a folder")
        return hub.model_folder(name, ["*.json", "*.yaml", "*.safetensors", LOG_FILE])
    if not (finished := finished_runs()):
        raise InputError(f"there is no finished run under {RUNS}/; train one, or name one with --run")
    folder = max(finished, key=lambda each: storage.read_json(each / RUN_FILE)["finished"])
    say(f"Using the newest finished run, {folder}")
    return folder
