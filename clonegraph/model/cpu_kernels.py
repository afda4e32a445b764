"""Attention and GELU for a CPU, where PyTorch's own kernels take two to three times as long as oneDNN's."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

SIZE_MULTIPLE = 16  # oneDNN compiles and keeps a kernel for every shape, so sizes are rounded up to a few

Biases = list[tuple[int, Tensor]]  # each document's size, and its additive mask at the rounded size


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
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.gelu_backward(gradient.to_mkldnn(), ctx.saved_tensors[0].to_mkldnn()).to_dense()


def by_document(qkv: Tensor, biases: Biases) -> Tensor:
    """Attend over a single row one document at a time, so that no cell between documents is computed."""
    if qkv.requires_grad or qkv.dtype != torch.float32:
        return _DocumentAttention.apply(qkv.squeeze(0), biases)[None]
    attended = []  # with no backward pass, in fp32, torch's own kernel is the faster
    for part, (size, bias) in zip(qkv.split([size for size, _ in biases], 1), biases, strict=True):
        query, key, value = part.permute(2, 0, 3, 1, 4)
        mask = bias[:size, :size] if len(bias) > 1 else None
        attended.append(F.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2))
    return torch.cat(attended, 1).flatten(2)


def _widened(values: Tensor, size: int) -> Tensor:
    """A contiguous copy of [..., n, width] with zero rows added to make `size`."""
    result = values.new_zeros(*values.shape[:-2], size, values.shape[-1])
    result[..., : values.shape[-2], :] = values
    return result


class _DocumentAttention(torch.autograd.Function):
    """Keeps the attention weights for the backward pass, which is faster here than computing them again."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, biases: Biases) -> Tensor:
        ctx.shape, ctx.scale, ctx.sizes = qkv.shape, qkv.shape[-1] ** -0.5, [size for size, _ in biases]
        output, saved = qkv.new_empty(qkv[:, 0].shape), []
        for part, result, (size, bias) in zip(qkv.split(ctx.sizes), output.split(ctx.sizes), biases, strict=True):
            query, key, value = _widened(part.permute(1, 2, 0, 3), bias.shape[-1])  # [heads, size, width] each
            scores = (query.mul_(ctx.scale) @ key.mT).add_(bias)
            weights = scores.to_mkldnn().softmax(-1).to_dense() if _has_onednn(scores) else scores.softmax(-1)
            result.copy_((weights @ value)[:, :size].transpose(0, 1))
            if ctx.needs_input_grad[0]:
                saved += [query, key, value, weights]
        ctx.save_for_backward(*saved)
        return output.flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        result, saved = gradient.new_empty(ctx.shape), ctx.saved_tensors
        incoming = gradient.unflatten(1, ctx.shape[2:]).split(ctx.sizes)
        for index, (above, part) in enumerate(zip(incoming, result.split(ctx.sizes), strict=True)):
            query, key, value, weights = saved[4 * index : 4 * index + 4]
            size, above = len(above), _widened(above.transpose(0, 1), weights.shape[-1])
            scores = torch.ops.aten._softmax_backward_data(above @ value.mT, weights, -1, weights.dtype)
            to_query, to_key, to_value = part.permute(1, 2, 0, 3)
            to_query.copy_((scores @ key).mul_(ctx.scale)[:, :size])
            to_key.copy_((scores.mT @ query)[:, :size])
            to_value.copy_((weights.mT @ above)[:, :size])
        return result, None
