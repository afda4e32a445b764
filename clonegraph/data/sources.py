"""From a data set's name to its files: which there are, how they are laid out, and a key for their content."""

import os
import re
import time
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from clonegraph.data.columns import SPLIT_NAMES, split_name
from clonegraph.data.hub_datasets import HUB_NAME, choose_configuration, declared_files, download
from clonegraph.data.tables import SUFFIXES, table_suffix
from clonegraph.errors import InputError
from clonegraph.source.languages import language_of, resolve_language
from clonegraph.storage import cached, digest, file_digest, read_json, write_json

DEMO = "demo"
CODEXGLUE_FUNCTIONS = "data.jsonl"
SHARD = re.compile(r"(.+)-(\d{5})-of-(\d{5})")
SETTLED_SECONDS = 2  # the coarsest clock among common file systems


@dataclass(frozen=True)
class DataFile:
    path: Path
    split: str = ""
    """Empty when the file's name and folder name no split."""
    group: str = ""
    """The folders of a source file, from the first that can be its problem."""


@dataclass(frozen=True)
class Source:
    root: Path
    layout: Literal["tables", "problem folders", "pair lists"]
    files: list[DataFile]
    ignored: list[str]
    """Files in the folder that are no part of the data."""
    revision: str | None = None
    """The commit of a Hub data set."""


def find_source(dataset_name: str, configuration: str | None = None) -> Source:
    """The files of "demo", a file, a folder or a Hub data set, which is downloaded."""
    root = Path(__file__).parent / DEMO if dataset_name == DEMO else Path(dataset_name).expanduser()
    if root.is_file():
        if root.name != CODEXGLUE_FUNCTIONS or not _pair_lists(root.parent):
            return Source(root.parent, "tables", [DataFile(root)], [])
        root = root.parent
    revision = None
    if not root.exists():
        if table_suffix(root) in SUFFIXES or not HUB_NAME.fullmatch(dataset_name):
            raise InputError(f"{dataset_name}: no such file or folder")
        root, revision = download(dataset_name, configuration)
    paths = _walk(root)
    layout: Literal["tables", "problem folders", "pair lists"]
    if files := _pair_lists(root):
        layout = "pair lists"
    else:
        tables, solutions = _tables(root, paths), _solutions(root, paths)
        # A few scripts can lie beside tables, and a list of problems beside solutions.
        surely = sum(table_suffix(file.path) != ".json" for file in tables) or len(tables)
        if not tables or (len(solutions) > surely and len({file.group for file in solutions}) > 2):
            layout, files = "problem folders", solutions
        else:
            layout, files = "tables", _configured(root, tables, dataset_name, configuration, bool(revision))
            _check_whole(root, files)
    if not files:
        raise InputError(f"{root} holds neither tables (Parquet, CSV, TSV, JSON Lines) nor a folder per problem")
    used = {file.path for file in files} | {path for path in paths if path.stem.upper() in ("README", "LICENSE")}
    return Source(root, layout, files, [_name(root, path) for path in paths if path not in used], revision)


def content_key(source: Source, cache_dir: Path) -> str:
    """A digest of every byte of the data. It is remembered for as long as no file can have changed."""

    def compute() -> str:
        return digest(
            [
                (_name(source.root, f.path), f.split, f.group.partition("/")[0], file_digest(f.path))
                for f in source.files
            ]
        )

    stats = [file.path.stat() for file in source.files]
    # A second write within one tick of the clock would leave the times as they are.
    if time.time() - max(max(stat.st_ctime, stat.st_mtime) for stat in stats) < SETTLED_SECONDS:
        return compute()
    # Tools can set the modification time back, but not the change time.
    stamps = [
        (
            str(file.path.absolute()),
            file.split,
            file.group,
            stat.st_ino,
            stat.st_size,
            stat.st_mtime_ns,
            stat.st_ctime_ns,
        )
        for file, stat in zip(source.files, stats, strict=True)
    ]
    folder = cached(cache_dir, "content", digest(stamps), lambda folder: write_json(folder / "key.json", compute()))
    return str(read_json(folder / "key.json"))


def _name(root: Path, path: Path) -> str:
    """`path.relative_to(root).as_posix()`, which is too slow for 50,000 files."""
    return str(path).removeprefix(f"{root}{os.sep}").replace(os.sep, "/")


def _walk(root: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    paths, visited = [], set()
    for folder, folders, names in os.walk(root, onerror=fail, followlinks=True):
        visited.add(real := os.path.realpath(folder))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__")) and os.path.realpath(Path(real, name)) not in visited
        )
        paths += [Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    return paths


def _pair_lists(root: Path) -> list[DataFile]:
    """CodeXGLUE's BigCloneBench: the functions first, then a list of pairs for each split."""
    lists = [DataFile(path, split) for name, split in SPLIT_NAMES.items() if (path := root / f"{name}.txt").is_file()]
    return [DataFile(root / CODEXGLUE_FUNCTIONS), *lists] if lists and (root / CODEXGLUE_FUNCTIONS).is_file() else []


def _tables(root: Path, paths: list[Path]) -> list[DataFile]:
    saved = [path for path in paths if path.name == "state.json" and path.with_name("dataset_info.json").exists()]
    if saved:  # by `datasets`, whose folders can also hold cache files that are not the data
        return [
            DataFile(state.with_name(shard["filename"]), "" if state.parent == root else split_name(state.parent.name))
            for state in saved
            for shard in read_json(state).get("_data_files", [])
        ]
    paths = [path for path in paths if table_suffix(path) in SUFFIXES and table_suffix(path) != ".txt"]
    return [DataFile(path, _split_of(_name(root, path))) for path in paths]


def _configured(
    root: Path, files: list[DataFile], dataset_name: str, configuration: str | None, from_hub: bool
) -> list[DataFile]:
    """The tables of one configuration: as the card lists them, or else those of one folder that has its own splits."""
    names = {file: _name(root, file.path) for file in files}
    if patterns := declared_files(root, dataset_name, configuration):
        declared = {
            file: DataFile(file.path, split_name(split) or file.split)
            for file in files
            for pattern, split in patterns.items()
            if fnmatchcase(names[file], pattern)
        }
        if declared:  # a local copy may have been rearranged
            return list(declared.values())
    folders = {name.partition("/")[0] for file, name in names.items() if "/" in name and (file.split or configuration)}
    folders = {folder for folder in folders if not _split_of(f"{folder}/") or folder == configuration}
    if len(folders) > 1 and (from_hub or configuration):
        chosen = choose_configuration(folders, dataset_name, configuration)
        return [file for file in files if names[file].startswith(f"{chosen}/")]
    return files


def _check_whole(root: Path, files: list[DataFile]) -> None:
    for file in files:
        if file.path.parent != root and re.match(r"partial-\w+", file.path.parent.name):
            raise InputError(
                f"{file.path.parent} is the Hub's cut-off copy of a large split; fetch the whole data, "
                "or give that folder as --dataset_name to use the part alone"
            )
    shards = Counter((f.path.parent, m[1], int(m[3]), f.path.suffix) for f in files if (m := SHARD.match(f.path.name)))
    for (folder, name, expected, _), found in shards.items():
        if found != expected:
            raise InputError(f"{folder} holds {found} of the {expected} shards of {name}; the copy is incomplete")


def _split_of(name: str) -> str:
    *folders, file = name.casefold().split("/")
    for part in (file, *reversed(folders)):
        if named := {SPLIT_NAMES[word] for word in re.findall("[a-z]+", part) if word in SPLIT_NAMES}:
            return named.pop() if len(named) == 1 else ""
    shard = SHARD.match(file)
    return shard[1] if shard and folders == ["data"] else ""  # the Hub's layout, for a split of any name


def _solutions(root: Path, paths: list[Path]) -> list[DataFile]:
    """Source files under their problem: the first folder that is no split, language or wrapper around the rest."""
    nested = {path: parts for path in paths if len(parts := _name(root, path).split("/")) > 1}
    found = {path: parts for path, parts in nested.items() if language_of(path)}
    found = found or {path: parts for path, parts in nested.items() if path.suffix == ".txt"}  # as POJ-104 ships
    level, split_level = 0, None
    while names := {parts[level] for parts in found.values() if len(parts) > level + 2}:
        if all(name.casefold() in SPLIT_NAMES for name in names):
            split_level = level
        elif len({parts[level] for parts in found.values()}) > 1 and not all(map(is_language, names)):
            break
        if len(deeper := {path: parts for path, parts in found.items() if len(parts) > level + 2}) * 2 < len(found):
            split_level = None if split_level == level else split_level
            break
        found, level = deeper, level + 1
    return [
        DataFile(path, "" if split_level is None else split_name(parts[split_level]), "/".join(parts[level:-1]))
        for path, parts in found.items()
    ]


def is_language(name: str) -> bool:
    try:
        return bool(resolve_language(name))
    except InputError:
        return False
