"""Which tables of a folder are the data. A table with code in it is left out only if others hold all its rows."""

from dataclasses import replace
from pathlib import Path

import xxhash

from clonegraph.config import Config
from clonegraph.data.columns import SPLIT_NAMES, Columns, choose_columns
from clonegraph.data.sources import SHARD, DataFile, Source
from clonegraph.data.tables import SUFFIXES, TableFile, table_suffix
from clonegraph.errors import InputError

OFTEN_NOT_DATA = (".json", ".xlsx")


def open_table(path: Path, config: Config) -> TableFile:
    flags = filter(None, (config.code_column, config.label_column, config.group_column))
    return TableFile(path, [name for flag in flags for name in flag.split(",")], config.encoding)


def columns_of(table: TableFile, config: Config) -> Columns:
    return choose_columns(table.header, table.path, config.code_column, config.label_column, config.group_column)


def choose_tables(source: Source, config: Config) -> Source:
    """`source` without metadata and second copies. It must be clear which split each remaining table is of."""
    if len(files := source.files) == 1:
        return source
    has_splits = any(file.split for file in files)
    doubtful = [f for f in files if table_suffix(f.path) in OFTEN_NOT_DATA or (has_splits and not f.split)]
    metadata = {file for file in doubtful if not _has_code(file.path, config)}
    files = [file for file in files if file not in metadata] or files

    formats: dict[Path, list[DataFile]] = {}
    for file in sorted(files, key=lambda file: SUFFIXES.index(table_suffix(file.path))):
        formats.setdefault(_stem(file.path), []).append(file)
    copies = {copy for best, *others in formats.values() for copy in _contained(others, [best], config)}
    named = [file for file in files if file.split and file not in copies]
    unnamed = [file for file in files if not file.split and file not in copies]
    if named and unnamed:
        copies |= set(_contained(unnamed, named, config))
        if left := [file for file in unnamed if file not in copies]:
            if len({file.split for file in named}) > 1 or any(_is_only_a_split(source, file) for file in named):
                raise InputError(
                    f"{left[0].path} names no split, but {named[0].path.name} does; "
                    "put train, validation or test in its name, or move it out of the folder"
                )
            # The word is part of a longer name, as in placement-test.csv.
            return replace(source, files=[replace(file, split="") for file in files if file not in copies])
    return replace(source, files=[file for file in files if file not in copies])


def _stem(path: Path) -> Path:
    return Path(str(path).removesuffix(".gz")).with_suffix("")


def _is_only_a_split(source: Source, file: DataFile) -> bool:
    parts = _stem(file.path).relative_to(source.root).parts
    return bool(SHARD.match(file.path.name)) or any(part.casefold() in SPLIT_NAMES for part in parts)


def _has_code(path: Path, config: Config) -> bool:
    table = None
    try:
        return bool(columns_of(table := open_table(path, config), config))
    except InputError:
        if table is None and table_suffix(path) not in OFTEN_NOT_DATA:
            raise
        return False


def _contained(files: list[DataFile], others: list[DataFile], config: Config) -> list[DataFile]:
    """Those of `files` whose rows of code are all in `others`."""

    def rows(file: DataFile) -> set[int]:
        table = open_table(file.path, config)
        return {
            xxhash.xxh3_64_intdigest(repr([str(cell or "").split() for cell in row]).encode())
            for batch in table.batches(list(columns_of(table, config).code))
            for row in zip(*batch.table.to_pydict().values(), strict=True)
        }

    known = set().union(*map(rows, others)) if files else set()
    return [file for file in files if rows(file) <= known]
