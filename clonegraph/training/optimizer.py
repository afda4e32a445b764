"""The update of the weights, and its state as plain tensors."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from clonegraph.training.step import TrainingStep

MOMENTUM = 0.9
# Three quintics, fitted to take singular values from [0.008, 1] into [0.6, 1.4]. Muon's usual one needs five steps.
NEWTON_SCHULZ = ((7.218, -19.547, 13.731), (4.057, -3.525, 0.796), (2.848, -2.092, 0.451))
ADAM_STEP_SIZE = 0.2  # the usual size of AdamW's update, so that the two rates are on one scale


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised. Unlike torch's Muon it batches equal shapes, and needs no bf16 hardware."""

    def __init__(self, matrices: list[nn.Parameter], peak: float, weight_decay: float, dtype: torch.dtype) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": peak, "peak": peak, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradients = torch.stack([torch.zeros_like(each) if each.grad is None else each.grad for each in matrices])
            state = self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            update = self._orthogonal(gradients.lerp_(state["momentum"].lerp_(gradients, 1 - MOMENTUM), MOMENTUM))
            size = group["lr"] * ADAM_STEP_SIZE * max(matrices[0].shape) ** 0.5
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(matrices, gradients.copy_(update).unbind(), alpha=-size)

    def _orthogonal(self, matrices: Tensor) -> Tensor:
        is_tall = matrices.shape[1] > matrices.shape[2]
        wide = matrices.div_(matrices.norm(dim=(1, 2), keepdim=True) + 1e-12).to(self.dtype)
        wide = wide.mT if is_tall else wide
        for a, b, c in NEWTON_SCHULZ:
            gram = wide @ wide.mT
            wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
        return wide.mT if is_tall else wide


class Optimizer:
    """Muon for the layers' matrices, if they have a rate of their own, and AdamW for the rest."""

    def __init__(self, step: TrainingStep) -> None:
        config, runtime = step.config, step.runtime
        self.config, self.parameters = config, [each for each in step.parameters() if each.requires_grad]
        matrices = step.network.encoder.layer_matrices() if config.matrix_learning_rate else []
        peaks = {id(each): step.objective.learning_rate for each in step.objective.parameters()}
        groups, of_muon = defaultdict(list), set(map(id, matrices))
        for each in self.parameters:
            if id(each) not in of_muon:
                peak = peaks.get(id(each)) or config.learning_rate
                groups[peak, config.weight_decay * (each.ndim > 1)].append(each)
        settings = [{"params": group, "peak": peak, "weight_decay": decay} for (peak, decay), group in groups.items()]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(settings, fused=True)]
        if matrices:
            self.parts.append(Muon(matrices, config.matrix_learning_rate, config.weight_decay, runtime.dtype))
        self.scaler = torch.GradScaler(runtime.device.type, enabled=runtime.dtype == torch.float16)

    def step(self, loss: Tensor, rate: float) -> None:
        """`rate` is a share of each group's peak."""
        groups = [group for part in self.parts for group in part.param_groups]
        for group in groups:
            group["lr"] = rate * group["peak"]
        # To the scaler the parts are one optimizer, so that an overflow in fp16 makes both skip the step.
        whole: Any = SimpleNamespace(param_groups=groups, step=lambda: [part.step() for part in self.parts])
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(whole)
        nn.utils.clip_grad_norm_(self.parameters, self.config.max_grad_norm)
        self.scaler.step(whole)
        self.scaler.update()
        for part in self.parts:
            part.zero_grad()

    def rates(self, rate: float) -> dict[str, float]:
        return {name: rate * getattr(self.config, name) for name in ("learning_rate", "matrix_learning_rate")}

    def state(self) -> dict[str, Tensor]:
        tensors = {"loss_scale": torch.tensor(self.scaler.get_scale())}
        for number, part in enumerate(self.parts):
            for index, state in part.state_dict()["state"].items():
                tensors |= {f"{number}.{index}.{name}": value for name, value in state.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.scaler.load_state_dict(self.scaler.state_dict() | {"scale": tensors.pop("loss_scale").item()})
        states: list[dict[int, Any]] = [{} for _ in self.parts]
        for key, value in tensors.items():
            number, index, name = key.split(".")
            states[int(number)].setdefault(int(index), {})[name] = value
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(part.state_dict() | {"state": state})
