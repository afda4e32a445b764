"""Pair tables and snippet tables, streamed into a pool. Only distinct code is ever held."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa

from clonegraph.config import Config
from clonegraph.data.arrow import numbers
from clonegraph.data.columns import (
    Columns,
    parse_label,
    plain,
    problem_key,
    split_name,
    usual_spellings,
)
from clonegraph.data.data_report import spelling_notes
from clonegraph.data.interning import Interner, number_rows
from clonegraph.data.pool import SNIPPET_SCHEMA, Part, Pool, part_of_pairs
from clonegraph.data.sources import DataFile, Source
from clonegraph.data.table_choice import columns_of, open_table
from clonegraph.data.tables import Rows
from clonegraph.errors import InputError
from clonegraph.source.languages import resolve_language

# CodeXGLUE's benchmarks, as its repository and the Hub have them.
POJ_104_COLUMNS, HUB_POJ_104_COLUMNS = {"index", "code", "label"}, {"id", "code", "label"}
HUB_BIGCLONEBENCH_COLUMNS = {"id", "id1", "id2", "func1", "func2", "label"}
C_MAIN = re.compile(r"\bmain\s*\((?![^)]*[Ss]tring)[^)]*\)\s*\{")
EXTRA = "extra"


class Vocabulary:
    """Numbers the values of a column such as the problem, checking each distinct value once."""

    def __init__(self, role: str, meaning: Callable[[str], str] = str) -> None:
        self.role, self.meaning = role, meaning
        self.values: dict[str, int] = {}
        self.spellings: set[str] = set()

    def number(self, value: str) -> int:
        return self.values.setdefault(value, len(self.values))

    def encode(self, rows: Rows, name: str) -> np.ndarray:
        column = rows.table[name].combine_chunks()
        if pa.types.is_dictionary(column.type) or pa.types.is_null(column.type):
            column = _as_text(rows, name, column)
        try:
            encoded = column.dictionary_encode(null_encoding="encode")
        except pa.ArrowNotImplementedError as error:
            raise InputError(f"{rows.path}: the column {name!r} holds {column.type}, not a {self.role}") from error
        indices, known = numbers(encoded.indices), []
        for position, value in enumerate(_checked(rows.path, _as_text(rows, name, encoded.dictionary)).to_pylist()):
            try:
                if not (text := (value or "").strip()) and self.role not in ("id", EXTRA):
                    raise InputError(f"the {self.role} (column {name!r}) is empty")
                known.append(self.number(self.meaning(text)))
                self.spellings.add(text)
            except InputError as error:
                raise rows.error(int(np.argmax(indices == position)), str(error)) from error
        return np.array(known, np.int32)[indices]


class TableReader:
    """Collects the rows of a data set's tables. A batch of pairs adds its left sides, then its right sides."""

    def __init__(self, config: Config, extra: str | None) -> None:
        self.config, self.extra = config, extra
        self.extra_values = Vocabulary(EXTRA)
        self.header: set[str] = set()
        self.code = Interner()
        self.vocabularies = {
            "id": Vocabulary("id"),
            "language": Vocabulary("language", self._language),
            "group": Vocabulary("problem", problem_key),
            "split": Vocabulary("split", split_name),
            "label": Vocabulary("label", _label),
        }
        self.vocabularies["label"].values = {"0": 0, "1": 1}
        self.cells: defaultdict[str, list[np.ndarray]] = defaultdict(list)
        self.skipped: Counter[str] = Counter()
        self.columns: Columns | None = None

    def batches(self, source: Source) -> Iterator[tuple[Rows, Columns, DataFile]]:
        for file in source.files:
            table = open_table(file.path, self.config)
            columns = columns_of(table, self.config)
            self.header |= set(map(plain, table.header))
            self.columns = self.columns or columns
            for role in ("code", "group", "language"):
                if len(getattr(columns, role)) != len(getattr(self.columns, role)):
                    raise InputError(f"{file.path} and {source.files[0].path} differ in their {role} columns")
            self.skipped += table.skipped
            extra = [name for name in table.header if self.extra and plain(name) == plain(self.extra)][:1]
            if self.extra and not extra:
                raise InputError(f"{file.path} has no column {self.extra!r}, only {', '.join(table.header)}")
            for rows in table.batches(list(dict.fromkeys([*columns.names, *extra]))):
                yield rows, columns, file

    def add(self, rows: Rows, columns: Columns, file: DataFile) -> None:
        cells = {
            role: [vocabulary.encode(rows, name) for name in getattr(columns, role)]
            for role, vocabulary in self.vocabularies.items()
        }
        if not columns.split:
            cells["split"] = [np.full(len(rows.table), self.vocabularies["split"].number(file.split), np.int32)]
        if len(columns.group) == 2:
            same = (cells["group"][0] == cells["group"][1]).astype(np.int32)
            cells["label"] = cells["label"] or [same]
            if (wrong := np.flatnonzero(cells["label"][0] != same)).size:
                raise rows.error(
                    wrong[0],
                    f"the label is {1 - same[wrong[0]]}, but {' and '.join(columns.group)} are "
                    f"{'equal' if same[wrong[0]] else 'different'}; a clone must be two solutions to one problem",
                )
        if self.extra:
            name = next(name for name in rows.table.column_names if plain(name) == plain(self.extra))
            cells[EXTRA] = [self.extra_values.encode(rows, name)]
        for role, sides in cells.items():
            self.cells[role] += sides
        for name in columns.code:
            column = rows.table[name]
            kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
            if not any(word in str(kind) for word in ("string", "binary", "null")):
                raise InputError(f"{rows.path}: the column {name!r} holds {kind}, not code")
            column = _as_text(rows, name, column)
            self.code.add(column.fill_null("") if column.null_count else column)

    def finish(self, source: Source) -> Pool:
        assert self.columns is not None
        sizes = [len(batch) for batch in self.cells["split"]]
        report = {
            "columns": self.columns.names,
            "rows": sum(sizes) + self.skipped.total(),
            "rows_dropped": dict(self.skipped),
        }
        if not sizes:
            return Pool(SNIPPET_SCHEMA.empty_table(), {}, report)
        code, code_ids = self.code.finish()
        _checked(source.root, code)
        split = np.concatenate(self.cells.pop("split"))
        facts = {role: np.concatenate(self.cells.pop(role)) for role in ("id", "language", "group") if self.cells[role]}
        facts = {role: values for role, values in facts.items() if len(values) == len(code_ids)}  # ids in every file

        splits = self.vocabularies["split"].values
        if len(self.columns.code) == 1:  # each row stays a snippet, so that its id can be found again
            kept = np.arange(len(code_ids))
            parts = {name: Part(np.flatnonzero(split == n).astype(np.int32)) for name, n in splits.items()}
        else:
            ids, kept = number_rows([code_ids, *facts.values()])
            pairs, start = np.empty((len(split), 3), np.int32), 0
            for size, labels in zip(sizes, self.cells.pop("label"), strict=True):
                pairs[start : start + size, :2] = ids[2 * start : 2 * (start + size)].reshape(2, size).T
                pairs[start : start + size, 2] = labels
                start += size
            if self.extra:
                pairs = np.column_stack([pairs, np.concatenate(self.cells[EXTRA])])
            parts = {name: part_of_pairs(pairs.compress(split == n, axis=0), len(kept)) for name, n in splits.items()}

        nulls = pa.nulls(len(kept), pa.string())
        snippets = {"id": pa.array(np.arange(len(kept))).cast(pa.string()), "language": nulls, "group": nulls}
        usual = usual_spellings(self.vocabularies["group"].spellings)
        problems = {problem_key(name): spelling for name, spelling in usual.items()}
        for role, values in facts.items():
            names = [problems[value] if role == "group" else value for value in self.vocabularies[role].values]
            snippets[role] = pa.array(names, pa.string()).take(values[kept])
        snippets["code"] = code.take(code_ids[kept])
        table = pa.table(snippets, SNIPPET_SCHEMA)
        if self.extra:
            report[EXTRA] = list(self.extra_values.values)
            if len(self.columns.code) == 1:
                table = table.append_column(EXTRA, pa.array(np.concatenate(self.cells[EXTRA])))
        report["notes"] = spelling_notes(usual)
        return Pool(table, parts, report, benchmark="test" in parts and self._is_benchmark(code, problems))

    def _is_benchmark(self, code: pa.Array, problems: Iterable[str]) -> bool:
        if self.header == HUB_POJ_104_COLUMNS:  # anyone's table can have these
            sample = code[:: len(code) // 100 + 1].to_pylist()
            return all(map(str.isdigit, problems)) and sum(map(bool, map(C_MAIN.search, sample))) * 2 > len(sample)
        assert self.columns is not None
        return set(map(plain, self.columns.names)) == POJ_104_COLUMNS or self.header == HUB_BIGCLONEBENCH_COLUMNS

    def _language(self, name: str) -> str:
        try:
            return resolve_language(name)
        except InputError:
            if self.config.language:
                return name  # not selected, so it is dropped and counted
            raise


def read_tables(source: Source, config: Config, extra: str | None = None) -> Pool:
    """The column `extra` comes along, numbered: as a column of the snippets, or as a fourth of the pairs."""
    reader = TableReader(config, extra)
    with ThreadPoolExecutor(1) as adder:  # Arrow releases the GIL, so one batch is hashed while the next is read
        adding = []
        for batch in reader.batches(source):
            adding.append(adder.submit(reader.add, *batch))
            if len(adding) > 4:
                adding.pop(0).result()
        for future in adding:
            future.result()
    return reader.finish(source)


def _label(text: str) -> str:
    if (label := parse_label(text)) is None:
        raise InputError(f"unknown label {text[:60]!r}; use 1 or true for a clone, and 0 or false otherwise")
    return str(label)


def _as_text(rows: Rows, name: str, column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.string())
    except pa.ArrowException as error:
        raise InputError(f"{rows.path}: the column {name!r} cannot be read as text: {error}") from error


def _checked(where: Path, text: pa.Array) -> pa.Array:
    """Parquet readers do not check that strings are UTF-8."""
    try:
        text.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError(f"{where} is damaged: {error}") from error
    return text
