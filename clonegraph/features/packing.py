"""Documents to rows of equal length, and back."""

from bisect import bisect_left, insort
from heapq import heapreplace

import numpy as np
import pyarrow as pa

from clonegraph.features import ragged, schema
from clonegraph.features.schema import Role


def plan_rows(sizes: np.ndarray, row_length: int) -> list[list[int]]:
    """Share documents out among rows: longest first, each into the fullest row that has room for it."""
    rows: list[list[int]] = []
    room: list[tuple[int, int]] = []  # (free slots, row), sorted
    order = np.argsort(-sizes, kind="stable")
    for document, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        place = bisect_left(room, (size, 0))
        if place == len(room):
            free, row = row_length, len(rows)
            rows.append([])
        else:
            free, row = room.pop(place)
        rows[row].append(document)
        insort(room, (free - size, row))
    return rows


def plan_even_rows(sizes: np.ndarray, count: int) -> list[list[int]]:
    """Up to `count` rows of about equal length: longest first, each into the emptiest row."""
    rows: list[list[int]] = [[] for _ in range(min(count, len(sizes)))]
    filled = [(0, row) for row in range(len(rows))]
    for document in np.argsort(-sizes, kind="stable").tolist():
        used, row = filled[0]
        rows[row].append(document)
        heapreplace(filled, (used + int(sizes[document]), row))
    return rows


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


def document_of_slots(rows: pa.Table) -> np.ndarray:
    """For every slot, rows end to end, its document's number among all the rows'; -1 for padding."""
    doc_ids = ragged.flat(rows[schema.DOC_IDS])
    before = ragged.offsets(rows[schema.NUM_DOCS].to_numpy())[:-1]
    return np.where(doc_ids > 0, doc_ids - 1 + np.repeat(before, ragged.lengths(rows[schema.DOC_IDS])), -1)


def edge_slots(rows: pa.Table) -> list[np.ndarray]:
    """Both ends of every edge, as slots of the rows end to end."""
    begins = ragged.offsets(ragged.lengths(rows[schema.INPUT_IDS]))[:-1]
    return [ragged.renumber(rows[name], begins) for name in schema.EDGES]


def unpack(rows: pa.Table) -> pa.Table:
    """The documents of packed rows, in order of snippet and window, with the columns that a model can read."""
    document = document_of_slots(rows)
    real = np.flatnonzero(document >= 0)
    sizes = np.bincount(document[real])
    begins = real[ragged.offsets(sizes)[:-1]]
    columns = {name: pa.array(ragged.flat(rows[name])) for name in schema.PER_DOCUMENT}
    for name in (schema.INPUT_IDS, *schema.GRAPH, *schema.OFFSETS, *schema.EMBEDDED_STRUCTURE):
        if name in rows.column_names:
            columns[name] = ragged.nest(ragged.flat(rows[name])[real], sizes)
    for name, slots in zip(schema.EDGES, edge_slots(rows), strict=True):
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
