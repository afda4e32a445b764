"""Parquet, Arrow, CSV, TSV, JSON Lines and Excel files as people save them. Text stays text and rows stay in order."""

import csv
import io
import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph.data.columns import known_names, plain
from clonegraph.errors import InputError
from clonegraph.source.text import decode_table

PARQUET, JSON, DELIMITED = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json"), (".csv", ".tsv", ".tab", ".txt")
ARROW, EXCEL = (".arrow", ".feather"), (".xlsx",)
SUFFIXES = (*PARQUET, *ARROW, *JSON, *DELIMITED, *EXCEL)
EXCEL_CELL_CHARACTERS = 32_767
BATCH_ROWS = 32_768
HEADER_SEARCH_ROWS = 30


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a file, with the numbers by which a person would find them in it."""

    path: Path
    table: pa.Table
    numbers: Sequence[int]

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, row {self.numbers[row]}: {cause}")


class Grid(NamedTuple):
    """Every row of a sheet or a delimited file as text, from the first."""

    records: Iterable[list[str]]
    header_row: int
    header: list[str]
    delimiter: str = ""


class TableFile:
    """An open table: its `header`, its `batches`, and counts of the lines that were `skipped` as holding no data."""

    def __init__(
        self, path: Path, names: Iterable[str] = (), encoding: str | None = None, keep_blank_rows: bool = False
    ) -> None:
        """`names` are unusual column names, which help to tell the header from a title above it."""
        self.path = path
        self.skipped: Counter[str] = Counter()
        kind, known = table_suffix(path), known_names() | set(map(plain, names))
        with _readable(path):
            if kind in PARQUET:
                self._parquet = pq.ParquetFile(path, pre_buffer=False)
                self.header: list[str] = self._parquet.schema_arrow.names
                return
            if kind in ARROW:
                self._rows = _read_arrow(path)
            elif kind in JSON:
                self._rows = _read_json(path, _open_text(path, encoding), self.skipped, keep_blank_rows)
            elif kind in DELIMITED:
                grid = _read_delimited(path, _open_text(path, encoding), known)
                self._rows = _below_header(path, grid, self.skipped, keep_blank_rows)
            elif kind in EXCEL:
                self._rows = _below_header(path, _read_sheet(path, known), self.skipped, keep_blank_rows)
            else:
                raise InputError(f"{path} is not a table: expected one of {', '.join(SUFFIXES)}")
        self.header = self._rows.table.column_names

    def batches(self, columns: list[str] | None = None) -> Iterator[Rows]:
        """The rows in order. Parquet is streamed, and columns that are not asked for are never decoded."""
        if table_suffix(self.path) not in PARQUET:
            table = self._rows.table.select(columns or self.header)
            for start in range(0, len(table), BATCH_ROWS):
                yield Rows(self.path, table.slice(start, BATCH_ROWS), self._rows.numbers[start : start + BATCH_ROWS])
            return
        start = 1
        with _readable(self.path), self._parquet:
            for batch in self._parquet.iter_batches(BATCH_ROWS, columns=columns):
                yield Rows(self.path, pa.Table.from_batches([batch]), range(start, start + len(batch)))
                start += len(batch)


def read_rows(
    path: Path | str, names: Iterable[str] = (), encoding: str | None = None, keep_blank_rows: bool = False
) -> Rows:
    """A whole table. Every cell of a CSV, TSV or Excel file is a string; `columns.find_columns` finds the roles."""
    file = TableFile(Path(path), names, encoding, keep_blank_rows)
    if not (parts := list(file.batches())):
        return Rows(file.path, pa.table({name: pa.array([], pa.string()) for name in file.header}), [])
    numbers = [number for rows in parts for number in rows.numbers]
    return Rows(file.path, pa.concat_tables(rows.table for rows in parts), numbers)


def read_table(
    path: Path | str, names: Iterable[str] = (), encoding: str | None = None, keep_blank_rows: bool = False
) -> pa.Table:
    return read_rows(path, names, encoding, keep_blank_rows).table


def table_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read; it may be cut off or damaged: {error}") from error


def _read_arrow(path: Path) -> Rows:
    from pyarrow import feather

    with path.open("rb") as file:
        is_stream = not file.read(6).startswith((b"ARROW1", b"FEA1"))  # as `datasets` saves it
    table = pa.ipc.open_stream(pa.memory_map(str(path))).read_all() if is_stream else feather.read_table(str(path))
    return Rows(path, table, range(1, len(table) + 1))


def _open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    with pa.input_stream(str(path)) as stream:  # unpacks .gz
        data = stream.read()
    try:
        data = decode_table(data, encoding).encode()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")  # StringIO takes 4x the memory


def _read_delimited(path: Path, text: io.TextIOWrapper, known: set[str]) -> Grid:
    """csv.Sniffer cannot find the delimiter: code is full of delimiters."""
    csv.field_size_limit(2**31 - 1)
    start = text.read(1_000_000)
    text.seek(0)
    found = {each: _find_header(csv.reader(io.StringIO(start, newline=""), delimiter=each), known) for each in ",\t;|"}
    delimiter = max(found, key=lambda each: found[each][0])
    _, header_row, header = found[delimiter]
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:]) and not header[0].startswith(" ")

    def records() -> Iterator[list[str]]:
        number = 1
        try:
            for record in csv.reader(text, delimiter=delimiter, skipinitialspace=padded, strict=True):
                yield record
                number += 1
        except csv.Error as error:
            raise InputError(f"{path}, row {number}: a stray quote, or the file is cut off ({error})") from error

    return Grid(records(), header_row, header, delimiter)


def _read_sheet(path: Path, known: set[str]) -> Grid:
    """The visible sheet that has our columns, or else the first with any cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    def text(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)  # a sheet has no integers

    sheets: dict[str, tuple[bool, Grid]] = {}
    try:
        with CalamineWorkbook.from_path(path) as book:
            for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
                cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                records = [[text(cell) for cell in row] for row in cells]
                (is_ours, _), header_row, header = _find_header(records, known)
                if header:
                    sheets[name] = is_ours == 1, Grid(records, header_row, header)
    except CalamineError as error:
        raise InputError(f"{path} cannot be read; it may be damaged or have a password: {error}") from error
    if len(chosen := [name for name in sheets if sheets[name][0]] or list(sheets)[:1]) > 1:
        raise InputError(f"{path}: the sheets {chosen} could each be the table; hide all but one, or save it alone")
    grid = sheets[chosen[0]][1] if chosen else Grid([], 0, [])
    for number, record in enumerate(grid.records, 1):
        if EXCEL_CELL_CHARACTERS in map(len, record):
            raise InputError(f"{path}, row {number}: Excel cut a cell off at its limit; use CSV for code this long")
    return grid


def _find_header(rows: Iterable[list[str]], known: set[str]) -> tuple[tuple[int, int], int, list[str]]:
    """The first row with two names that we know, or else the first as wide as most: its score, number and cells."""
    filled = ((number, record) for number, record in enumerate(rows, 1) if any(map(str.strip, record)))
    records = list(itertools.islice(filled, HEADER_SEARCH_ROWS))
    widths = Counter(len(record) for _, record in records)
    best: tuple[tuple[int, int], int, list[str]] = ((-1, 0), 0, [])
    for number, record in records:
        names = {plain(cell) for cell in record if len(cell) < 100}
        regular = sum(map(bool, record)) > 1 and widths[len(record)] * 2 > len(records)
        score = (1, -number) if len(names & known) > 1 else (0, regular * widths[len(record)])
        if score > best[0]:
            best = score, number, record
    return best


def _below_header(path: Path, grid: Grid, skipped: Counter[str], keep_blank_rows: bool) -> Rows:
    if not (header := [name.strip() for name in grid.header]):
        raise InputError(f"{path} is empty")
    records, numbers, end = [], [], 0
    for number, record in enumerate(grid.records, 1):
        if not any(map(str.strip, record)) and not (keep_blank_rows and number > grid.header_row):
            skipped["empty_row"] += 1
        elif number < grid.header_row:
            skipped["above_header"] += 1
        elif number > grid.header_row and [cell.strip().lstrip("\ufeff") for cell in record] == header:
            skipped["repeated_header"] += 1
        elif any(map(str.strip, record[len(header) :])):
            raise InputError(
                f"{path}, row {number}: {len(record)} cells under a header of {len(header)}; "
                f"a cell that holds {grid.delimiter!r} must be in double quotes"
            )
        elif number > grid.header_row:
            records.append(record + [""] * (len(header) - len(record)))
            numbers.append(number)
            end = len(records) if record else end
    del records[end:], numbers[end:]  # empty lines that end a file are no rows
    columns: dict[str, pa.Array] = {}
    for position, name in enumerate(header):
        cells = [record[position] for record in records]
        if name in columns:
            raise InputError(f"{path}, row {grid.header_row}: two columns are called {name!r}")
        if name or any(map(str.strip, cells)):
            columns[name or f"column {position + 1}"] = pa.array(cells, pa.string())
    return Rows(path, pa.table(columns), numbers)


def _read_json(path: Path, text: io.TextIOWrapper, skipped: Counter[str], keep_blank_rows: bool) -> Rows:
    is_array = text.read(1000).lstrip().startswith("[")
    text.seek(0)
    records: list[Any] = []
    numbers: list[int] = []
    for number, line in enumerate([text.read()] if is_array else text, 1):
        if not line.strip():
            skipped["empty_row"] += 1
            continue
        try:
            value = json.loads(line.lstrip("\ufeff"), strict=False)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, row {number}: not valid JSON, or the file is cut off ({error})") from error
        if keep_blank_rows and numbers:
            records += [{}] * (number - numbers[-1] - 1)
            numbers += range(numbers[-1] + 1, number)
        records += value if is_array else [value]
        numbers += range(1, len(value) + 1) if is_array else [number]
    for number, record in zip(numbers, records, strict=True):
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {number}: expected a JSON object with a key for each column")
    if not records:
        raise InputError(f"{path} is empty")
    names = dict.fromkeys(name for record in records for name in record)
    return Rows(path, pa.table({name: _column([record.get(name) for record in records]) for name in names}), numbers)


def _column(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({bool}, {float}) or (kinds == {int} and all(abs(value or 0) < 2**63 for value in values)):
        return pa.array(values)
    return pa.array([cell if isinstance(cell, str | None) else json.dumps(cell) for cell in values], pa.string())
