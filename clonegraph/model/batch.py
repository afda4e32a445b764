"""The collator: packed rows to tensors, and the graph-guided mask from their sparse form."""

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
    openers: Tensor  # [documents], the slot of each <s>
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


def collate(rows: pa.Table) -> Batch:
    """Only the columns named here can reach the model."""

    def grid(values: np.ndarray, dtype: type = np.int32) -> Tensor:
        return torch.from_numpy(values.astype(dtype).reshape(len(rows), -1))

    roles, document = ragged.flat(rows[schema.ROLES]), packing.document_of_slots(rows)
    openers = np.flatnonzero(roles == Role.BOUNDARY)[::2].copy()
    sizes = np.bincount(document + 1)[1:]
    nodes = np.flatnonzero(roles == Role.NODE)
    starts, ends = (ragged.flat(rows[name])[nodes].astype(np.int64) for name in (schema.NODE_STARTS, schema.NODE_ENDS))
    links = np.stack([np.repeat(nodes, ends - starts), ragged.ranges(openers[document[nodes]] + starts, ends - starts)])
    structure = [grid(ragged.flat(rows[name])) for name in schema.EMBEDDED_STRUCTURE if name in rows.column_names]
    return Batch(
        input_ids=grid(ragged.flat(rows[schema.INPUT_IDS])),
        positions=grid(ragged.flat(rows[schema.POSITIONS])),
        roles=grid(roles, np.int8),
        document=grid(document),
        structure=torch.stack(structure) if structure else None,
        openers=torch.from_numpy(openers),
        sizes=torch.from_numpy(sizes),
        links=torch.from_numpy(links),
        nodes=torch.from_numpy(nodes),
        link_offsets=torch.from_numpy(ragged.offsets(ends - starts)[:-1]),
        edges=torch.from_numpy(np.stack(packing.edge_slots(rows))),
        spans=list(zip(openers.tolist(), sizes.tolist(), strict=True)),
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
