"""A user's table of pairs: the code in its cells, and the same table with the scores added."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from clonegraph.cli import say
from clonegraph.data.columns import find_columns, plain
from clonegraph.data.tables import read_rows
from clonegraph.detection.files import Snippet, read_file
from clonegraph.detection.matches import Match
from clonegraph.errors import InputError
from clonegraph.source.languages import language_of, resolve_language

FILE_COLUMNS = [(f"{name}{a}", f"{name}{b}") for name in ("file", "path") for a, b in ("12", "ab")] + [("a", "b")]
PATH = re.compile(r"[\w/\\:.~-]+\.[A-Za-z]\w*")
ODD_PATH = re.compile(r"[^=]*\.[A-Za-z]\w*")
CODE_MARK = re.compile(r"[(){};=]")


def read_pairs(
    path: Path, code_column: str | None, language: str | None, encoding: str | None = None
) -> tuple[pa.Table, list[tuple[Snippet, Snippet]]]:
    """The table as it is, and each row's two snippets. Cells hold code, or the paths of source files."""
    names = code_column.split(",") if code_column else [name for names in FILE_COLUMNS for name in names]
    rows = read_rows(path, names, encoding, keep_blank_rows=True)
    table, header = rows.table, rows.table.column_names
    columns = find_columns(header, "code", path, sides=2, chosen=code_column) or _file_columns(header)
    if len(columns) != 2:
        raise InputError(f"{path}: expected the columns code1 and code2 among {header}; name two with --code_column")
    if not len(table):
        raise InputError(f"{path} has a header but no rows")
    cells = [["" if cell is None else str(cell) for cell in table[name].to_pylist()] for name in columns]
    spoken = find_columns(header, "language", path, sides=2) or find_columns(header, "language", path) * 2
    languages = [table[name].to_pylist() for name in spoken] or [[None] * len(table)] * 2
    filled = [cell for side in cells for cell in side if cell.strip()]
    is_of_files = all(plain(name).startswith(("file", "path")) for name in columns)
    paths = _paths_among(set(filled), path, ODD_PATH if is_of_files else PATH)
    braced = sum(";" in cell and cell.rstrip().endswith("}") for cell in filled)
    if not spoken and not language and braced * 2 > len(filled):
        raise InputError(f"{path}: most of this code is not Python; name its language with --language or in a column")

    @functools.cache
    def snippet(cell: str, named: str | None) -> Snippet:
        if cell not in paths:
            return Snippet(cell, resolve_language(named or "python"))
        if len(files := _files_named(cell, path)) != 1:
            cause = "a different file" if files else "no such file"
            raise InputError(f"{cell.strip()[:200]}: {cause} beside the table and in the current folder")
        return read_file(files[0], None if language_of(files[0]) else named, encoding)

    pairs = []
    for row, (a, b, *named) in enumerate(zip(*cells, *languages, strict=True)):
        language_a, language_b = (str(name or "").strip() or language for name in named)
        try:
            pairs.append((snippet(a, language_a), snippet(b, language_b)))
        except InputError as error:
            raise rows.error(row, str(error)) from error
    return table, pairs


def with_scores(table: pa.Table, matches: Sequence[Match]) -> pa.Table:
    added = {
        "score": pa.array([match.score for match in matches], pa.float64()),
        "clone": pa.array([int(match.clone) for match in matches]),
        "overlap": pa.array([match.overlap for match in matches], pa.float64()),
        "verdict": pa.array([match.verdict for match in matches]),
    }
    for name, column in added.items():
        if name in table.column_names:
            free = name
            while free in table.column_names:
                free = f"input_{free}"
            say(f"The table's own column {name} is kept as {free}")
            table = table.rename_columns({name: free})
        table = table.append_column(name, column)
    return table


def _file_columns(header: list[str]) -> tuple[str, ...]:
    by_plain = {plain(name): name for name in header}
    return next(((by_plain[a], by_plain[b]) for a, b in FILE_COLUMNS if a in by_plain and b in by_plain), ())


def _paths_among(cells: set[str], table: Path, shape: re.Pattern[str]) -> set[str]:
    """Where paths outnumber code, any other line is an odd path, to be read or refused. It is never scored as code."""
    lines = {cell for cell in cells if len(cell) < 4096 and "\n" not in cell.strip()}
    existing = {cell for cell in lines if "." in cell and _files_named(cell, table)}
    likely = existing | {cell for cell in lines if shape.fullmatch(cell.strip()) or _ends_like_source(cell)}
    code = {cell for cell in cells - likely if cell not in lines or CODE_MARK.search(cell)}
    if not likely and all(_files_named(cell, table) for cell in lines):  # files without endings
        return lines
    return lines if likely and len(likely) >= len(code) else existing


def _ends_like_source(cell: str) -> bool:
    return "=" not in cell and language_of(cell.strip()) is not None


def _files_named(cell: str, table: Path) -> list[Path]:
    name = cell.strip().strip('"').replace("\\", "/")  # Windows copies a path with quotes
    # Unlike Path's, this test does not raise on a line of code that is too long for a name.
    found = [path for path in (Path(name), table.parent / name) if os.path.isfile(path)]  # noqa: PTH113
    return list({path.resolve(): path for path in found}.values())
