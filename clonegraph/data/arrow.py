"""Arrow IPC files, which are read by memory map, and the step from Arrow columns to NumPy."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from clonegraph.storage import replacing


def write_arrow(path: Path, table: pa.Table) -> None:
    """Write `table` uncompressed, so that `map_arrow` copies nothing."""
    with replacing(path) as partial, pa.OSFile(str(partial), "wb") as file, pa.ipc.new_file(file, table.schema) as out:
        out.write_table(table)


def map_arrow(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def numbers(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A read-only view of a numeric column without nulls. Unlike `to_numpy`, it does not import pandas (0.3 s)."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return np.from_dlpack(column)  # type: ignore[arg-type, unused-ignore]
