"""The collator: documents to tensors, and the graph-guided mask from their sparse form."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from clonegraph.features import packing, ragged, schema
from clonegraph.features.schema import Role


@dataclass(frozen=True)
class Batch:
    """R rows of L slots. A "slot" is an index into the rows end to end."""

    input_ids: Tensor  # [R, L]
    positions: Tensor  # [R, L]
    roles: Tensor  # [R, L]
    document: Tensor  # [R, L], -1 for padding
    structure: Tensor | None  # [3, R, L]: depth, sibling index and node type
    starts: Tensor  # [documents], the first slot of each
    sizes: Tensor  # [documents]
    links: Tensor  # [2, links]: a node's slot, and the slot of one of its sub-tokens
    nodes: Tensor  # [nodes], slots
    link_offsets: Tensor  # [nodes], where each one's links begin
    edges: Tensor  # [2, edges]: a node's slot, and the slot of a node that its value comes from
    spans: list[tuple[int, int]]  # each document's first slot and size, on the host

    def to(self, device: torch.device) -> "Batch":
        if device.type == "cpu":
            return self
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
        return replace(self, **{name: send(value, device) for name, value in tensors.items()})  # type: ignore[arg-type]


def send(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without making the host wait for the work queued there."""
    tensor = torch.as_tensor(values)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def collate(documents: pa.Table, rows: list[list[int]], length: int) -> Batch:
    """Lay documents out in rows, as planned. Only the columns named here can reach the model."""
    documents = documents.take(np.concatenate(rows))
    sizes = ragged.lengths(documents[schema.INPUT_IDS])
    starts = packing.first_slots(sizes, rows, length)
    slots = ragged.ranges(starts, sizes)

    def grid(values: np.ndarray, fill: int, dtype: type = np.int32) -> Tensor:
        filled: np.ndarray = np.full(len(rows) * length, fill, dtype)
        filled[slots] = values
        return torch.from_numpy(filled.reshape(len(rows), length))

    def column(name: str, dtype: type = np.int32) -> Tensor:
        return grid(ragged.flat(documents[name]), schema.PER_TOKEN[name].fill, dtype)

    document, is_node = ragged.owners(sizes), ragged.flat(documents[schema.ROLES]) == Role.NODE
    first, end = (ragged.flat(documents[name])[is_node].astype(np.int64) for name in schema.NODE_SPANS)
    links = np.repeat(slots[is_node], end - first), ragged.ranges(starts[document[is_node]] + first, end - first)
    structure = [column(name) for name in schema.EMBEDDED_STRUCTURE if name in documents.column_names]
    return Batch(
        input_ids=column(schema.INPUT_IDS),
        positions=column(schema.POSITIONS),
        roles=column(schema.ROLES, np.int8),
        document=grid(document, -1),
        structure=torch.stack(structure) if structure else None,
        starts=torch.from_numpy(starts),
        sizes=torch.from_numpy(sizes),
        links=torch.from_numpy(np.stack(links)),
        nodes=torch.from_numpy(slots[is_node]),
        link_offsets=torch.from_numpy(ragged.offsets(end - first)[:-1]),
        edges=torch.from_numpy(np.stack([ragged.renumber(documents[name], starts) for name in schema.EDGES])),
        spans=list(zip(starts.tolist(), sizes.tolist(), strict=True)),
    )


def attention_mask(batch: Batch) -> Tensor:
    """[R, L, L]: whether the query slot may see the key slot. Padding sees padding, so that no row is empty."""
    length = batch.roles.shape[1]
    is_node = batch.roles == Role.NODE
    # As a key, a node is hidden from all but <s> and </s>; as a query, it sees only what is added below.
    reach = (~is_node).to(torch.int8) + (batch.roles == Role.BOUNDARY)
    mask = batch.document[:, :, None] == batch.document[:, None, :]
    mask &= reach[:, :, None] > is_node.to(torch.int8)[:, None, :]
    query, key = torch.cat([batch.links, batch.links.flip(0), batch.edges], dim=1)
    mask.view(-1).index_fill_(0, query * length + key % length, True)
    return mask
