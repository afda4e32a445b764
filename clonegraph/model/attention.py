"""Attention within each document of a batch, under the graph-guided mask, in the way that suits the device."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from clonegraph.model.batch import Batch, attention_mask

BLOCK = 128  # FlexAttention's block size

Attend = Callable[[Tensor, Any], Tensor]  # queries, keys and values [R, L, 3, heads, width], a mask -> [R, L, hidden]


def prepare(batch: Batch, dtype: torch.dtype, compiled: bool) -> tuple[Attend, Any]:
    """Choose the way, and make the mask that all layers share."""
    if batch.roles.device.type == "cpu" and len(batch.roles) == 1:
        return by_document, _document_biases(batch, dtype)
    if compiled:
        return by_block, _block_mask(attention_mask(batch))
    return by_row, attention_mask(batch)[:, None]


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


def _document_biases(batch: Batch, dtype: torch.dtype) -> list[tuple[int, Tensor | None]]:
    """The size and additive mask of each document of a single row; padding counts as one more."""
    used = sum(batch.spans[-1])
    spans = batch.spans + [(used, batch.roles.shape[1] - used)] * (used < batch.roles.shape[1])
    if not len(batch.nodes):
        return [(size, None) for _, size in spans]
    mask = attention_mask(batch)[0]
    seen, hidden = torch.tensor([0, -torch.inf], dtype=dtype)
    return [(size, torch.where(mask[at : at + size, at : at + size], seen, hidden)) for at, size in spans]


def by_document(qkv: Tensor, biases: list[tuple[int, Tensor | None]]) -> Tensor:
    """One document at a time, so that a CPU computes no cell between documents."""
    if qkv.requires_grad:
        return _DocumentAttention.apply(qkv[0], biases)[None]
    output, at = qkv.new_empty(qkv[:, :, 0].shape), 0
    for size, bias in biases:
        query, key, value = qkv[:, at : at + size].permute(2, 0, 3, 1, 4)
        output[:, at : at + size] = F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2)
        at += size
    return output.flatten(2)


class _DocumentAttention(torch.autograd.Function):
    """Keeps the attention weights for the backward pass. On a CPU that takes half the time of recomputing them."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, biases: list[tuple[int, Tensor | None]]) -> Tensor:
        ctx.scale, ctx.sizes = qkv.shape[-1] ** -0.5, [size for size, _ in biases]
        output, saved = qkv.new_empty(qkv[:, 0].shape), []
        for part, result, (_, bias) in zip(qkv.split(ctx.sizes), output.split(ctx.sizes), biases, strict=True):
            query, key, value = part.permute(1, 2, 0, 3).contiguous()  # [heads, size, width] each
            scores = query.mul_(ctx.scale) @ key.mT
            weights = (scores if bias is None else scores.add_(bias)).softmax(-1)
            result.copy_((weights @ value).transpose(0, 1))
            saved += [query, key, value, weights]
        ctx.save_for_backward(*saved)
        ctx.shape = qkv.shape
        return output.flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        result, saved = gradient.new_empty(ctx.shape), ctx.saved_tensors
        incoming = gradient.unflatten(1, ctx.shape[2:]).split(ctx.sizes)
        for index, (above, part) in enumerate(zip(incoming, result.split(ctx.sizes), strict=True)):
            query, key, value, weights = saved[4 * index : 4 * index + 4]
            above = above.transpose(0, 1).contiguous()
            scores = torch.ops.aten._softmax_backward_data(above @ value.mT, weights, -1, weights.dtype)
            to_query, to_key, to_value = part.permute(1, 2, 0, 3)
            to_query.copy_((scores @ key).mul_(ctx.scale))
            to_key.copy_(scores.mT @ query)
            to_value.copy_(weights.mT @ above)
        return result, None
