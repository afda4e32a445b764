"""Data sets on the Hugging Face Hub, and their configurations. Only tables are fetched; a script is never run."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from clonegraph.cli import say
from clonegraph.data.columns import SPLIT_NAMES
from clonegraph.data.tables import SUFFIXES, table_suffix
from clonegraph.errors import InputError

CONVERTED = "refs/convert/parquet"  # where the Hub keeps its Parquet copy of data in any other form
CARD = "README.md"
ENDINGS = [f"{suffix}{packed}" for suffix in SUFFIXES if suffix != ".txt" for packed in ("", ".gz")]
ENDINGS += [f"{name}.txt" for name in SPLIT_NAMES]  # CodeXGLUE's lists of pairs
HUB_NAME = re.compile(r"(\w[\w.-]*/[\w.-]+)((?:/[\w.-]+)*)(?:@([\w./-]+))?")


def download(dataset_name: str, configuration: str | None) -> tuple[Path, str]:
    """The local folder and the commit of `owner/name[/folder][@revision]`. What is in the Hub's cache works offline."""
    repository, subfolder, pinned = HUB_NAME.findall(dataset_name)[0]
    subfolder = subfolder.lstrip("/")
    say(f"Looking up {dataset_name} on the Hub")
    for revision in [pinned] if pinned else [None, CONVERTED]:
        if (card := _fetch(dataset_name, repository, revision, [CARD])) is None:
            if pinned:
                raise InputError(f"the Hub data set {repository} has no revision {pinned}")
            break
        within = subfolder or (configuration if revision == CONVERTED else None)
        wanted = (not subfolder and declared_files(card, dataset_name, configuration)) or [
            Path(within or "", "*").as_posix()
        ]
        patterns = [each + ending for each in wanted for ending in (ENDINGS if each.endswith("*") else [""])]
        snapshot = _fetch(dataset_name, repository, revision, patterns) or card
        if any(map(_is_table, (snapshot / subfolder).rglob("*"))):
            return snapshot / subfolder, snapshot.name
    which = f" for --dataset_config {configuration}" if configuration else ""
    raise InputError(f"the Hub data set {dataset_name} holds no Parquet, CSV, TSV or JSON Lines table{which}")


def declared_files(folder: Path, dataset_name: str, configuration: str | None) -> dict[str, str]:
    """The file patterns that the data set's card lists for the chosen configuration, each with its split or ""."""
    card = folder / CARD
    front = card.is_file() and re.match(r"\s*---\s*\n(.*?)\n---", card.read_text("utf-8-sig", "replace"), re.DOTALL)
    try:
        configs = {str(each["config_name"]): each for each in yaml.safe_load(front[1])["configs"]} if front else {}
    except (yaml.YAMLError, KeyError, TypeError):  # most cards declare none
        return {}
    if not configs:
        return {}
    default = next((name for name, each in configs.items() if each.get("default")), "default")
    chosen = configs[choose_configuration(configs, dataset_name, configuration, default)]
    patterns = {}
    for entry in _listed(chosen.get("data_files", "*")):
        split, paths = (entry.get("split", ""), entry.get("path", [])) if isinstance(entry, dict) else ("", entry)
        for path in _listed(paths):
            patterns[Path(chosen.get("data_dir", ""), path).as_posix().replace("**/", "*")] = str(split)
    return patterns


def choose_configuration(
    names: Collection[str], dataset_name: str, wanted: str | None, default: str = "default"
) -> str:
    if len(names) == 1:  # one flag serves all sources
        return next(iter(names))
    if (wanted or default) not in names:
        cause = f"has no configuration {wanted!r}" if wanted else "has several configurations"
        raise InputError(f"{dataset_name} {cause}; choose one of {', '.join(sorted(names))} with --dataset_config")
    return wanted or default


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_table(path: Path) -> bool:
    if path.suffix == ".json" and path.is_file():  # metadata is one object; a table is an array, or an object a line
        with path.open("rb") as file:
            first, second = file.readline().strip(), file.readline()
        return first.startswith(b"[") or (first.endswith(b"}") and second.startswith(b"{"))
    return path.is_file() and table_suffix(path) in SUFFIXES and table_suffix(path) != ".txt"


def _fetch(dataset_name: str, repository: str, revision: str | None, patterns: list[str]) -> Path | None:
    """None if there is no such revision."""
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(repository, repo_type="dataset", revision=revision, allow_patterns=patterns))
    except errors.RevisionNotFoundError:
        return None
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{dataset_name} is neither a file or folder here nor a Hub data set that you can read; "
            "for a private or gated one, run `hf auth login`"
        ) from error
    except Exception as error:  # each of the Hub client's transports has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{dataset_name} is no file or folder here, and it could not be fetched from the Hub ({cause}); "
            "check the connection, or give a local copy as --dataset_name"
        ) from error
