"""Documents as packed rows in a Parquet file, and back."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.features import packing, ragged, schema
from clonegraph.features.documents import Features
from clonegraph.features.schema import Role

VERSION_KEY = b"clonegraph_format_version"
BLOCK = 8192  # documents packed and written at once


def write_rows(path: Path, features: Features, snippets: np.ndarray, row_length: int) -> dict[str, float]:
    """Pack all the windows of these snippets into one file, and report how well they filled it."""
    documents, _ = features.windows(snippets)
    blocks = (features.documents.take(block) for block in np.array_split(documents, len(documents) // BLOCK + 1))
    tables = (
        pack(each, packing.plan_rows(ragged.lengths(each[schema.INPUT_IDS]), row_length), row_length) for each in blocks
    )
    first = next(tables)
    columns = first.schema.with_metadata({VERSION_KEY: str(schema.FORMAT_VERSION)})
    with storage.replacing(path) as partial, pq.ParquetWriter(partial, columns, compression="zstd") as writer:
        writer.write_table(first)
        for rows in tables:
            writer.write_table(rows)
    return packing_report(read_rows(path, ()))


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


def pack(documents: pa.Table, plan: list[list[int]], row_length: int) -> pa.Table:
    """Lay documents out as planned, padded to `row_length`."""
    num_docs = np.array([len(row) for row in plan])
    documents = documents.take(np.concatenate(plan))
    sizes = ragged.lengths(documents[schema.INPUT_IDS])
    row_bounds, row_of = ragged.offsets(num_docs), ragged.owners(num_docs)

    def per_row(counts: np.ndarray) -> np.ndarray:
        return np.diff(ragged.offsets(counts)[row_bounds])

    def earlier_in_row(counts: np.ndarray) -> np.ndarray:
        before = ragged.offsets(counts)
        return before[:-1] - before[row_bounds[row_of]]

    valid = per_row(sizes)
    is_real = (np.arange(row_length) < valid[:, None]).ravel()
    tokens = {name: ragged.flat(documents[name]) for name in documents.column_names if name in schema.PER_TOKEN}
    tokens.setdefault(schema.TARGET_IDS, tokens[schema.INPUT_IDS])
    tokens.setdefault(schema.LOSS_MASK, tokens[schema.ROLES] == Role.CODE)
    tokens[schema.DOC_IDS] = np.repeat(earlier_in_row(np.ones_like(sizes)) + 1, sizes)

    columns = {}
    for name, (dtype, fill) in schema.PER_TOKEN.items():
        if name in tokens:
            padded: np.ndarray = np.full(len(is_real), fill, dtype)
            padded[is_real] = tokens[name]
            columns[name] = ragged.nest(padded, np.full(len(plan), row_length))
    columns[schema.VALID_TOKEN_COUNT] = pa.array(valid, pa.int32())
    columns[schema.NUM_DOCS] = pa.array(num_docs, pa.int32())
    for name in schema.PER_DOCUMENT:
        columns[name] = ragged.nest(documents[name].to_numpy(), num_docs)
    for name in schema.LISTS:
        if name in documents.column_names:
            values, counts = ragged.flat(documents[name]), ragged.lengths(documents[name])
            if name not in schema.CHUNK_VALUES:  # the rest point at slots or chunks, which a row numbers from its start
                chunks = schema.CHUNK_SPANS[0]
                targets = ragged.lengths(documents[chunks]) if name in schema.CHUNK_EDGES else sizes
                values = values + np.repeat(earlier_in_row(targets), counts).astype(np.int32)
            columns[name] = ragged.nest(values, per_row(counts))
    return pa.table(columns)


def _document_of_slots(rows: pa.Table) -> np.ndarray:
    """For every slot, rows end to end, its document's number among all the rows'; -1 for padding."""
    doc_ids = ragged.flat(rows[schema.DOC_IDS])
    before = ragged.offsets(rows[schema.NUM_DOCS].to_numpy())[:-1]
    return np.where(doc_ids > 0, doc_ids - 1 + np.repeat(before, ragged.lengths(rows[schema.DOC_IDS])), -1)


def _edge_slots(rows: pa.Table) -> list[np.ndarray]:
    """Both ends of every edge, as slots of the rows end to end."""
    begins = ragged.offsets(ragged.lengths(rows[schema.INPUT_IDS]))[:-1]
    return [ragged.renumber(rows[name], begins) for name in schema.EDGES]


def unpack(rows: pa.Table) -> pa.Table:
    """The documents of packed rows, in order of snippet and window, with the columns that a model can read."""
    document = _document_of_slots(rows)
    real = np.flatnonzero(document >= 0)
    sizes = np.bincount(document[real], minlength=rows[schema.NUM_DOCS].to_numpy().sum())
    begins = real.take(ragged.offsets(sizes)[:-1], mode="clip")
    columns = {name: pa.array(ragged.flat(rows[name])) for name in schema.PER_DOCUMENT}
    for name in (schema.INPUT_IDS, *schema.GRAPH, *schema.OFFSETS, *schema.EMBEDDED_STRUCTURE):
        if name in rows.column_names:
            columns[name] = ragged.nest(ragged.flat(rows[name])[real], sizes)
    for name, slots in zip(schema.EDGES, _edge_slots(rows), strict=True):
        owner = document[slots]
        columns[name] = ragged.nest((slots - begins[owner]).astype(np.int32), np.bincount(owner, minlength=len(sizes)))
    return pa.table(columns).sort_by([(name, "ascending") for name in schema.PER_DOCUMENT]).combine_chunks()


def packing_report(rows: pa.Table) -> dict[str, float]:
    slots = int(ragged.lengths(rows[schema.INPUT_IDS]).sum())
    return {
        "rows": len(rows),
        "documents": int(rows[schema.NUM_DOCS].to_numpy().sum()),
        "real_token_share": int(rows[schema.VALID_TOKEN_COUNT].to_numpy().sum()) / max(slots, 1),
    }
