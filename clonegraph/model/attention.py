"""Attention within each document of a batch, under the graph-guided mask, in the way that suits the device."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from clonegraph.features.packing import round_up
from clonegraph.model.batch import Batch, attention_mask
from clonegraph.model.cpu_kernels import SIZE_MULTIPLE, Biases, by_document

BLOCK = 128  # FlexAttention's block size

Attend = Callable[[Tensor, Any], Tensor]  # queries, keys and values [R, L, 3, heads, width], a mask -> [R, L, hidden]


def prepare(batch: Batch, dtype: torch.dtype, compiled: bool = False, reach: int | None = None) -> tuple[Attend, Any]:
    """Choose the way, and make the mask that all layers share. With `reach`, a slot sees that far to each side."""
    if batch.roles.device.type == "cpu" and len(batch.roles) == 1:
        return by_document, _document_biases(batch, dtype, reach)
    mask = attention_mask(batch) if reach is None else attention_mask(batch).triu_(-reach).tril_(reach)
    return (by_block, _block_mask(mask)) if compiled else (by_row, mask[:, None])


def by_row(qkv: Tensor, mask: Tensor) -> Tensor:
    """Stock attention over whole rows, with a boolean mask (additive ones have gone wrong in cuDNN)."""
    query, key, value = (part.transpose(1, 2) for part in qkv.unbind(2))
    return F.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)


def by_block(qkv: Tensor, mask: Any) -> Tensor:
    """FlexAttention, which skips the blocks that lie between documents. It is fast only once compiled."""
    from torch.nn.attention.flex_attention import flex_attention

    query, key, value = (part.transpose(1, 2) for part in qkv.unbind(2))
    attended: Any = flex_attention(query, key, value, block_mask=mask)
    return attended.transpose(1, 2).flatten(2)


def _block_mask(mask: Tensor) -> Any:
    from torch.nn.attention.flex_attention import BlockMask

    rows, blocks = len(mask), mask.shape[1] // BLOCK
    used = mask.view(torch.int64).view(rows, 1, blocks, BLOCK, blocks, -1).amax(dim=(3, 5)) > 0
    order = used.to(torch.int8).argsort(dim=-1, descending=True, stable=True)
    return BlockMask.from_kv_blocks(
        used.sum(-1, dtype=torch.int32),
        order.to(torch.int32),
        BLOCK_SIZE=BLOCK,
        mask_mod=lambda row, head, query, key: mask[row, query, key],
    )


def _document_biases(batch: Batch, dtype: torch.dtype, reach: int | None) -> Biases:
    """The size and additive mask of each document of a single row; padding counts as one more."""
    used = sum(batch.spans[-1])
    spans = batch.spans + [(used, batch.roles.shape[1] - used)] * (used < batch.roles.shape[1])
    mask = attention_mask(batch)[0] if len(batch.nodes) else None
    biases = []
    for at, size in spans:
        rounded = round_up(size, SIZE_MULTIPLE)
        seen = None if mask is None else mask[at : at + size, at : at + size]
        if reach is not None and size > reach + 1:
            seen = torch.ones(size, size, dtype=torch.bool).triu_(-reach).tril_(reach)
        bias = torch.zeros(1 if seen is None else rounded, rounded, dtype=dtype)
        bias[:, size:] = -torch.inf
        if seen is not None:
            bias[:size, :size].masked_fill_(~seen, -torch.inf)
        biases.append((size, bias))
    return biases
