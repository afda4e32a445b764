"""Opening a run's folder, new or resumed, and writing the finished run into it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from clonegraph import hub, runs, storage
from clonegraph.config import Config
from clonegraph.data.leakage import merge_seen_keys, seen_keys
from clonegraph.errors import InputError
from clonegraph.features.model_input import parser_digest
from clonegraph.features.prepared import PreparedData
from clonegraph.model.calibration import Calibration
from clonegraph.model.embedding_head import EmbeddingHead
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.source.languages import LANGUAGES
from clonegraph.training.state import CHECKPOINT_FILE
from clonegraph.training.training_set import TrainingSet

LOCK_FILE = ".training.lock"
# These say where and how fast a run works, not what it learns. The data is compared by its fingerprint.
_MAY_CHANGE = {"dataset_name", "output_dir", "resume", "cache_dir", "preprocessing_num_workers", "checkpoint_minutes"}
_MAY_CHANGE |= {"more_datasets", "device", "compile", "max_tokens_per_pass"}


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
def opened(folder: Path | None, training_set: TrainingSet) -> Iterator[Path]:
    """Hold the folder for this process, with the settings and the report on the data written into it."""
    prepared, config, dropped = training_set.data, training_set.config, training_set.dropped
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
        runs.write_config(folder, _as_stored(config))
        storage.write_json(
            report, {"fingerprint": fingerprint, "long_training_snippets_dropped": dropped, **prepared.report}
        )
        yield folder
    (folder / LOCK_FILE).unlink(missing_ok=True)


def _refuse_finished(folder: Path) -> None:
    if (folder / runs.RUN_FILE).exists():
        raise InputError(f"{folder} holds a finished run, which is never overwritten; name another --output_dir")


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

    def absolute(name: str) -> str:
        is_local = name not in ("demo", "scratch") and Path(name).expanduser().exists()
        return os.path.abspath(Path(name).expanduser()) if is_local else name  # noqa: PTH100 (a link keeps its name)

    return replace(config.with_paths(absolute), resume=False, output_dir=None)


def finish(
    folder: Path,
    data: PreparedData,
    network: GraphCodeBERTForCloneDetection,
    head: EmbeddingHead | None,
    inherited: runs.Seen,
    calibration: Calibration,
    facts: dict[str, Any],
) -> None:
    corpus, config = data.corpus, data.config
    origins = {
        "data_fingerprint": corpus.fingerprint,
        "data_fingerprints": [report.get("fingerprint", corpus.fingerprint) for report in corpus.source_reports],
        "data_revisions": [report["data"].get("revision") for report in corpus.source_reports],
        "parser_digests": {language: parser_digest(language, config, data.tokenizer) for language in LANGUAGES},
        "model_revision": None if config.from_scratch else hub.revision(config.model_name_or_path),
    }
    seen = merge_seen_keys(seen_keys(corpus), inherited)
    runs.write_run(folder, data.tokenizer, network, head, seen, calibration, facts | origins)
    (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
