"""Parquet, Arrow, CSV, TSV and JSON Lines files as people save them. Text stays text and rows stay in order."""

import csv
import io
import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph.data.columns import known_names, plain
from clonegraph.errors import InputError
from clonegraph.source.text import decode

PARQUET, JSON, DELIMITED = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json"), (".csv", ".tsv", ".tab", ".txt")
SUFFIXES = (*PARQUET, ".arrow", *JSON, *DELIMITED)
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


class TableFile:
    """An open table: its `header`, its `batches`, and counts of the lines that were `skipped` as holding no data."""

    def __init__(self, path: Path, names: Iterable[str] = ()) -> None:
        """`names` are unusual column names, which help to tell the header from a title above it."""
        self.path = path
        self.skipped: Counter[str] = Counter()
        kind = table_suffix(path)
        with _readable(path):
            if kind in PARQUET:
                self._parquet = pq.ParquetFile(path, pre_buffer=False)
                self.header: list[str] = self._parquet.schema_arrow.names
                return
            if kind == ".arrow":
                table = pa.ipc.open_stream(pa.memory_map(str(path))).read_all()  # as `datasets` saves it
                self._rows = Rows(path, table, range(1, len(table) + 1))
            elif kind in JSON:
                self._rows = _read_json(path, self.skipped)
            elif kind in DELIMITED:
                self._rows = _read_delimited(path, known_names() | set(map(plain, names)), self.skipped)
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


def read_table(path: Path | str, names: Iterable[str] = ()) -> pa.Table:
    """A whole table. Every cell of a CSV or TSV file is a string; `columns.find_columns` finds the roles."""
    file = TableFile(Path(path), names)
    parts = [rows.table for rows in file.batches()]
    return pa.concat_tables(parts) if parts else pa.table({name: pa.array([], pa.string()) for name in file.header})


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


def _open_text(path: Path) -> io.TextIOWrapper:
    with pa.input_stream(str(path)) as stream:  # unpacks .gz
        data = stream.read()
    try:
        return io.TextIOWrapper(io.BytesIO(decode(data).encode()), "utf-8", newline="")  # StringIO takes 4x the memory
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read_delimited(path: Path, known: set[str], skipped: Counter[str]) -> Rows:
    csv.field_size_limit(2**31 - 1)
    text = _open_text(path)
    header_row, header, delimiter = _find_header(text.read(1_000_000), known)
    text.seek(0)
    if not header:
        raise InputError(f"{path} is empty")
    padded = all(name.startswith(" ") for name in header[1:]) and not header[0].startswith(" ")  # a, b, c
    header = [name.strip() for name in header]
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=padded, strict=True)
    records, numbers, number = [], [], 0
    try:
        for number, record in enumerate(reader, 1):
            if not any(map(str.strip, record)):
                skipped["empty_row"] += 1
            elif number < header_row:
                skipped["above_header"] += 1
            elif number > header_row and [cell.strip().lstrip("\ufeff") for cell in record] == header:
                skipped["repeated_header"] += 1
            elif any(map(str.strip, record[len(header) :])):
                raise InputError(
                    f"{path}, row {number}: {len(record)} cells under a header of {len(header)}; "
                    f"a cell that holds {delimiter!r} must be in double quotes"
                )
            elif number > header_row:
                records.append(record + [""] * (len(header) - len(record)))
                numbers.append(number)
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: a stray quote, or the file is cut off ({error})") from error
    columns: dict[str, pa.Array] = {}
    for position, name in enumerate(header):
        cells = [record[position] for record in records]
        if name in columns:
            raise InputError(f"{path}, row {header_row}: two columns are called {name!r}")
        if name or any(map(str.strip, cells)):
            columns[name or f"column {position + 1}"] = pa.array(cells, pa.string())
    return Rows(path, pa.table(columns), numbers)


def _find_header(start: str, known: set[str]) -> tuple[int, list[str], str]:
    """The header's row number, cells and delimiter. csv.Sniffer cannot do this: code is full of delimiters."""
    best: tuple[int, list[str], str] = (0, [], ",")
    best_score = (-1, 0)
    for delimiter in ",\t;|":
        reader = enumerate(csv.reader(io.StringIO(start, newline=""), delimiter=delimiter), 1)
        filled = ((number, record) for number, record in reader if any(map(str.strip, record)))
        records = list(itertools.islice(filled, HEADER_SEARCH_ROWS))
        widths = Counter(len(record) for _, record in records)
        for number, record in records:
            names = {plain(cell) for cell in record if len(cell) < 100}
            # The first row with two names that we know; failing that, the first that is as wide as most rows.
            regular = sum(map(bool, record)) > 1 and widths[len(record)] * 2 > len(records)
            score = (len(names & known) > 1, regular * widths[len(record)] if len(names & known) <= 1 else -number)
            if score > best_score:
                best, best_score = (number, record, delimiter), score
    return best


def _read_json(path: Path, skipped: Counter[str]) -> Rows:
    text = _open_text(path)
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
