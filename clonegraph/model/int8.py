"""Matrix products in 8-bit integers, for inference on a CPU, where they run about twice as fast as in fp32."""

import torch
from torch import Tensor, nn

WEIGHT_LEVELS = 63  # 7 bits: without VNNI, two products of a byte and a weight are added in 16 bits
INPUT_LEVELS, ZERO = 127, 128


class Int8Linear(nn.Module):
    """Each input row has its own scale, so that a token's output depends on that token alone."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach().float()
        self.steps = weight.abs().amax(1).clamp(min=1e-12) / WEIGHT_LEVELS
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.steps[:, None]).round().to(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.bias = None if linear.bias is None else linear.bias.detach().float()

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        step = torch.maximum(rows.amax(1, True), -rows.amin(1, True)).clamp_(min=1e-12) / INPUT_LEVELS
        # The cast rounds down, hence the half.
        levels = (rows / step).add_(ZERO + 0.5).to(torch.int32).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, ZERO, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(step)
        return (product if self.bias is None else product.add_(self.bias)).unflatten(0, values.shape[:-1])


def use_int8(module: nn.Module) -> None:
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, Int8Linear(child))
        else:
            use_int8(child)
