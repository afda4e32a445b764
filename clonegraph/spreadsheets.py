"""CSV files in which users' text stays text."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from clonegraph import storage

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")  # noqa: RUF001 (spreadsheets accept the full-width signs too)
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def write_csv(path: Path, table: pa.Table) -> None:
    text = io.StringIO()
    # Text is always quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside it.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, table.column_names))
    writer.writerows(map(_inert, row.values()) for row in table.to_pylist())
    storage.write_text(path, text.getvalue())


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell
