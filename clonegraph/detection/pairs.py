"""A user's table of pairs: the code in its cells, and the same table with the scores added."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from clonegraph.cli import say
from clonegraph.data.columns import find_columns, plain
from clonegraph.data.tables import read_table
from clonegraph.detection.files import Snippet, read_file
from clonegraph.detection.matches import Match
from clonegraph.errors import InputError
from clonegraph.source.languages import language_of, resolve_language

FILE_COLUMNS = [(f"{name}{a}", f"{name}{b}") for name in ("file", "path") for a, b in ("12", "ab")] + [("a", "b")]


def read_pairs(
    path: Path, code_column: str | None, language: str | None
) -> tuple[pa.Table, list[tuple[Snippet, Snippet]]]:
    """The table as it is, and each row's two snippets. Cells hold code, unless every one is a source file's path."""
    table = read_table(path, code_column.split(",") if code_column else [n for names in FILE_COLUMNS for n in names])
    header = table.column_names
    columns = find_columns(header, "code", path, sides=2, chosen=code_column) or _file_columns(header)
    if len(columns) != 2:
        raise InputError(f"{path}: expected the columns code1 and code2 among {header}; name two with --code_column")
    if not len(table):
        raise InputError(f"{path} has a header but no rows")
    cells = [["" if cell is None else str(cell) for cell in table[name].to_pylist()] for name in columns]
    spoken = find_columns(header, "language", path, sides=2) or find_columns(header, "language", path) * 2
    languages = [table[name].to_pylist() for name in spoken] or [[None] * len(table)] * 2
    are_paths = all(_is_path(cell) for side in cells for cell in side if cell.strip())
    braced = sum(";" in cell and cell.rstrip().endswith("}") for side in cells for cell in side)
    if not spoken and not language and braced > len(table):
        raise InputError(f"{path}: most of this code is not Python; name its language with --language or in a column")

    snippets: dict[tuple[str, str], Snippet] = {}
    pairs = []
    for row, (a, b, *named) in enumerate(zip(*cells, *languages, strict=True), 1):
        sides = [
            (cell, str(name or "").strip() or language or "python") for cell, name in zip((a, b), named, strict=True)
        ]
        try:
            for cell, name in (side for side in sides if side not in snippets):
                is_file = are_paths and cell.strip()
                snippets[cell, name] = _read(cell, path) if is_file else Snippet(cell, resolve_language(name))
        except InputError as error:
            raise InputError(f"{path}, pair {row}: {error}") from error
        pairs.append((snippets[sides[0]], snippets[sides[1]]))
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


def _is_path(cell: str) -> bool:
    cell = cell.strip()
    return len(cell) < 4096 and "\n" not in cell and language_of(Path(cell)) is not None


def _read(cell: str, table: Path) -> Snippet:
    name = cell.strip().replace("\\", "/")
    found = {path.resolve(): path for path in (Path(name), table.parent / name) if path.is_file()}
    if len(found) != 1:
        cause = "a different file" if found else "no such file"
        raise InputError(f"{name}: {cause} beside the table and in the current folder")
    return read_file(found.popitem()[1])
