"""The update of the weights, and its state as plain tensors."""

import torch
from torch import Tensor, nn

from clonegraph.config import Config
from clonegraph.model.engine import Engine


class Optimizer:
    def __init__(self, module: nn.Module, config: Config, engine: Engine) -> None:
        self.config, self.parameters = config, list(module.parameters())
        groups = [
            {"params": [each for each in self.parameters if each.ndim > 1], "weight_decay": config.weight_decay},
            {"params": [each for each in self.parameters if each.ndim == 1], "weight_decay": 0.0},
        ]
        self.adam = torch.optim.AdamW(groups, fused=True)
        self.scaler = torch.GradScaler(engine.device.type, enabled=engine.dtype == torch.float16)

    def step(self, loss: Tensor, rate: float) -> None:
        """`rate` is a share of the peak."""
        for group in self.adam.param_groups:
            group["lr"] = rate * self.config.learning_rate
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.adam)
        nn.utils.clip_grad_norm_(self.parameters, self.config.max_grad_norm)
        self.scaler.step(self.adam)
        self.scaler.update()
        self.adam.zero_grad()

    def state(self) -> dict[str, Tensor]:
        states = self.adam.state_dict()["state"]
        tensors = {f"{index}.{name}": value for index, state in states.items() for name, value in state.items()}
        return tensors | {"loss_scale": torch.tensor(self.scaler.get_scale())}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.scaler.load_state_dict(self.scaler.state_dict() | {"scale": tensors.pop("loss_scale").item()})
        states: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            index, name = key.split(".")
            states.setdefault(int(index), {})[name] = value
        self.adam.load_state_dict(self.adam.state_dict() | {"state": states})
