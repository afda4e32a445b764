"""Attention and GELU for a CPU, where PyTorch's own kernels take two to three times as long as oneDNN's."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

Biases = list[tuple[int, Tensor | None]]  # each document's size and additive mask


def _has_onednn(values: Tensor) -> bool:
    if values.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    return values.dtype == torch.float32 or torch.cpu._is_avx512_bf16_supported()


def gelu(values: Tensor) -> Tensor:
    return _Gelu.apply(values) if values.requires_grad and _has_onednn(values) else F.gelu(values)


class _Gelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        ctx.save_for_backward(values)
        return F.gelu(values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        return torch.ops.aten.gelu_backward(gradient.to_mkldnn(), ctx.saved_tensors[0].to_mkldnn()).to_dense()


def by_document(qkv: Tensor, biases: Biases) -> Tensor:
    """Attend over a single row one document at a time, so that no cell between documents is computed."""
    return _DocumentAttention.apply(qkv.squeeze(0), biases)[None]


class _DocumentAttention(torch.autograd.Function):
    """Keeps the attention weights for the backward pass, which is faster here than computing them again."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, biases: Biases) -> Tensor:
        ctx.shape, ctx.scale, ctx.sizes = qkv.shape, qkv.shape[-1] ** -0.5, [size for size, _ in biases]
        output, saved = qkv.new_empty(qkv[:, 0].shape), []
        for part, result, (_, bias) in zip(qkv.split(ctx.sizes), output.split(ctx.sizes), biases, strict=True):
            query, key, value = part.permute(1, 2, 0, 3).contiguous()  # [heads, size, width] each
            query = query * ctx.scale
            scores = query @ key.mT if bias is None else (query @ key.mT).add_(bias)
            weights = scores.to_mkldnn().softmax(-1).to_dense() if _has_onednn(scores) else scores.softmax(-1)
            result.copy_((weights @ value).transpose(0, 1))
            if ctx.needs_input_grad[0]:
                saved += [query, key, value, weights]
        ctx.save_for_backward(*saved)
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
