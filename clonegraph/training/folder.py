"""Opening a run's folder, new or resumed, and writing the finished run into it."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors.numpy import save

from clonegraph import hub, runs, storage
from clonegraph.config import Config
from clonegraph.data.leakage import seen_keys
from clonegraph.errors import InputError
from clonegraph.features.prepared import Prepared
from clonegraph.features.shape import SHAPE_FILE
from clonegraph.flags import to_yaml
from clonegraph.model.calibration import Calibration
from clonegraph.source.languages import grammar_versions

if TYPE_CHECKING:
    from clonegraph.model.embedding_head import Space
    from clonegraph.model.network import GraphCodeBERTForCloneDetection

LOCK_FILE = ".training.lock"
LIBRARIES = ("torch", "transformers", "tokenizers", "pyarrow", "numpy")
# These say where and how fast a run works, not what it learns. The data is compared by its fingerprint.
_MAY_CHANGE = {"dataset_name", "output_dir", "resume", "cache_dir", "preprocessing_num_workers", "checkpoint_minutes"}
_MAY_CHANGE |= {"compile", "max_tokens_per_pass"}


def unfinished_run(output_dir: str | None) -> Path | None:
    """The run that --resume means. None if that folder holds no run yet, as after a kill during preprocessing."""
    if output_dir:
        folder = Path(output_dir).expanduser()
        return folder if (folder / runs.CONFIG_FILE).exists() else None
    started = [path for path in runs.RUNS.glob(f"*/{runs.CONFIG_FILE}") if not path.with_name(runs.RUN_FILE).exists()]
    if not started:
        raise InputError(f"there is no unfinished run under {runs.RUNS}/ to resume")
    return max(started, key=lambda path: path.stat().st_mtime).parent


def choose_folder(config: Config) -> Path | None:
    """The folder that the settings name, once it is known to be usable; None when a new one is to be made."""
    resumed = unfinished_run(config.output_dir) if config.resume else None
    folder = resumed or (Path(config.output_dir).expanduser() if config.output_dir else None)
    if folder is None:
        return None
    _refuse_finished(folder)
    if resumed:
        before, now = asdict(runs.read_config(folder)), asdict(_as_stored(config))
        if changed := [name for name in now if name not in _MAY_CHANGE and before[name] != now[name]]:
            differences = ", ".join(f"{name} was {before[name]} and is now {now[name]}" for name in changed)
            raise InputError(f"{folder} cannot be resumed with other settings: {differences}")
    elif (folder / runs.CONFIG_FILE).exists():
        raise InputError(f"{folder} holds an unfinished run; add --resume, or name another --output_dir")
    elif folder.exists() and any(not path.name.startswith(".") and path.suffix != ".log" for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder as --output_dir")
    return folder


@contextmanager
def opened(folder: Path | None, config: Config, prepared: Prepared, dropped: int) -> Iterator[Path]:
    """Hold the folder for this process, with the settings and the report on the data written into it."""
    folder = folder or _new_folder()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is training in {folder}") from None
    with lock:
        _refuse_finished(folder)  # another process may have finished there since it was chosen
        report, fingerprint = folder / runs.REPORT_FILE, prepared.corpus.fingerprint
        if report.exists() and storage.read_json(report)["fingerprint"] != fingerprint:
            raise InputError(f"{folder} cannot be resumed: {config.dataset_name} is not the data that it started on")
        for leftover in folder.glob(".*"):
            if ".partial." in leftover.name or leftover.name.startswith(".tmp"):
                leftover.unlink()
        storage.write_text(folder / runs.CONFIG_FILE, to_yaml(_as_stored(config)))
        storage.write_json(
            report, {"fingerprint": fingerprint, "long_training_snippets_dropped": dropped, **prepared.report}
        )
        yield folder
    (folder / LOCK_FILE).unlink(missing_ok=True)


def _refuse_finished(folder: Path) -> None:
    if (folder / runs.RUN_FILE).exists():
        raise InputError(f"{folder} holds a finished run, which is never overwritten; name another --output_dir")


def inherited_keys(config: Config) -> dict[str, np.ndarray]:
    """A run that starts from another has seen all that that one saw."""
    if config.from_scratch:
        return {}
    parent = hub.model_folder(config.model_name_or_path, [runs.SEEN_FILE, SHAPE_FILE])
    keys = runs.read_seen_keys(parent) if (parent / runs.SEEN_FILE).exists() else {}
    return {name: values for name, values in keys.items() if name not in ("source", "test")}


def _new_folder() -> Path:
    stamp = datetime.now().strftime("%Y%m%d-%H%M%S")
    for attempt in count(1):
        folder = runs.RUNS / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return folder


def _as_stored(config: Config) -> Config:
    """With local paths made absolute, so that the run can be evaluated and resumed from anywhere."""
    paths: dict[str, Any] = {}
    for name in ("dataset_name", "model_name_or_path", "glove_path"):
        value = getattr(config, name)
        if value and value not in ("demo", "scratch") and (path := Path(value).expanduser()).exists():
            paths[name] = os.path.abspath(path)  # noqa: PTH100 (a link keeps its own name and ending)
    return replace(config, resume=False, output_dir=None, **paths)


def finish(
    folder: Path,
    network: "GraphCodeBERTForCloneDetection",
    space: "Space | None",
    calibration: Calibration,
    prepared: Prepared,
    inherited: dict[str, np.ndarray],
    facts: dict[str, Any],
) -> None:
    from clonegraph.model.embedding_head import SPACE_FILE
    from clonegraph.model.weights import WEIGHTS_FILE, save_network
    from clonegraph.training.state import CHECKPOINT_FILE

    save_network(network, folder, prepared.tokenizer.pad_id)
    prepared.tokenizer.save(folder)
    if space:
        space.save(folder)
    seen = {name: np.union1d(keys, inherited.get(name, keys)) for name, keys in seen_keys(prepared.corpus).items()}
    storage.write_bytes(folder / runs.SEEN_FILE, save(seen))
    contents = [storage.file_digest(folder / name) for name in (WEIGHTS_FILE, SPACE_FILE) if (folder / name).exists()]
    versions = {name: metadata.version(name) for name in LIBRARIES} | {"python": platform.python_version()}
    record = {
        "format_version": runs.FORMAT_VERSION,
        "finished": datetime.now(UTC).isoformat(timespec="microseconds"),
        "fingerprint": storage.digest(contents, prepared.tokenizer.key),
        "data_fingerprint": prepared.corpus.fingerprint,
        "calibration": asdict(calibration),
        **facts,
        "versions": versions | {"grammars": grammar_versions()},
    }
    storage.write_json(folder / runs.RUN_FILE, record)
    (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
