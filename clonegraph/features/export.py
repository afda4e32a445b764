"""Packed rows as a Parquet file."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.features import packing, ragged, schema
from clonegraph.features.documents import Features

VERSION_KEY = b"clonegraph_format_version"
BLOCK = 8192  # documents packed and written at once


def write_rows(path: Path, features: Features, snippets: np.ndarray, row_length: int) -> dict[str, float]:
    """Pack all the windows of these snippets into one file, and report how well they filled it."""
    documents, _ = features.windows(snippets)
    blocks = (features.documents.take(block) for block in np.array_split(documents, len(documents) // BLOCK + 1))
    tables = (
        packing.pack(each, packing.plan_rows(ragged.lengths(each[schema.INPUT_IDS]), row_length), row_length)
        for each in blocks
    )
    first = next(tables)
    columns = first.schema.with_metadata({VERSION_KEY: str(schema.FORMAT_VERSION)})
    with storage.replacing(path) as partial, pq.ParquetWriter(partial, columns, compression="zstd") as writer:
        writer.write_table(first)
        for rows in tables:
            writer.write_table(rows)
    return packing.packing_report(read_rows(path, ()))


def read_rows(path: Path, wanted: tuple[str, ...] | None = None, *, fill: bool = True) -> pa.Table:
    """Packed rows from any packer, with fill values where the file lacks a column.

    `wanted` names the optional columns to return; by default, all of the schema. Without `fill` they are required.
    """
    always = (*schema.REQUIRED, schema.DOC_IDS, schema.VALID_TOKEN_COUNT, schema.NUM_DOCS)
    names = dict.fromkeys(
        always + ((*schema.PER_TOKEN, *schema.LISTS, *schema.PER_DOCUMENT) if wanted is None else wanted)
    )
    try:
        stored = pq.read_schema(path)
        rows = pq.read_table(path, columns=[name for name in names if name in stored.names])
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is not a whole Parquet file: {error}") from error
    version = (stored.metadata or {}).get(VERSION_KEY, schema.FORMAT_VERSION)
    storage.check_format(path, int(version), schema.FORMAT_VERSION)
    if missing := [name for name in (schema.REQUIRED if fill else names) if name not in stored.names]:
        raise InputError(f"{path} lacks the required column {', '.join(missing)}")

    sizes = ragged.lengths(rows[schema.INPUT_IDS])
    for name in names:
        if name not in stored.names:
            rows = rows.append_column(name, _filled(name, rows, sizes))
        elif name in schema.PER_TOKEN and len(wrong := np.flatnonzero(ragged.lengths(rows[name]) != sizes)):
            raise InputError(f"{path}, row {wrong[0] + 1}: {name} is not as long as {schema.INPUT_IDS}")
    return rows


def _filled(name: str, rows: pa.Table, sizes: np.ndarray) -> pa.Array:
    if name in schema.PER_TOKEN:
        dtype, fill = schema.PER_TOKEN[name]
        return ragged.nest(np.full(sizes.sum(), fill, dtype), sizes)
    if name == schema.VALID_TOKEN_COUNT:
        return pa.array(sizes, pa.int32())
    if name == schema.NUM_DOCS:
        return pa.array([len(set(ids) - {0}) or 1 for ids in rows[schema.DOC_IDS].to_pylist()], pa.int32())
    return ragged.nest(np.empty(0, np.int32), np.zeros_like(sizes))
