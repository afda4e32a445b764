"""The processes of one run, as `torchrun` starts them. Each encodes a share of a batch, and all see the whole of it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, nn
from torch import distributed as dist

from clonegraph.errors import InputError

PATIENCE = timedelta(hours=6)  # the other ranks wait while the first downloads, preprocesses and validates


class Ranks:
    def __init__(self, device: str = "auto") -> None:
        self.index, self.count, self._state = 0, 1, None
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            from accelerate import PartialState

            if ":" in device:
                raise InputError("under torchrun each rank takes its own GPU, so --device cannot name one")
            self._state = PartialState(cpu=device == "cpu" or not torch.cuda.is_available(), timeout=PATIENCE)
            self.index, self.count = self._state.process_index, self._state.num_processes

    @property
    def is_main(self) -> bool:
        return self.index == 0

    @property
    def share(self) -> slice:
        return slice(self.index, None, self.count)

    @contextmanager
    def main_first(self) -> Iterator[None]:
        """The others find in the cache what the main rank put there."""
        if self._state is None:
            yield
        else:
            with self._state.main_process_first():
                yield

    def wait(self) -> None:
        if self._state:
            self._state.wait_for_everyone()

    def from_main(self, value: Any) -> Any:
        box = [value]
        if self._state:
            dist.broadcast_object_list(box)
        return box[0]

    def largest(self, values: Sequence[float]) -> list[float]:
        if self._state is None:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64, device=self._state.device)
        dist.all_reduce(shared, dist.ReduceOp.MAX)
        return shared.tolist()

    def wrap(self, module: nn.Module) -> nn.Module:
        """Average gradients over the ranks during the backward pass."""
        if self._state is None:
            return module
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True)

    def gather(self, local: Tensor, total: int) -> Tensor:
        """All ranks' vectors in the batch's order. Gradients flow to this rank's, scaled to survive the averaging."""
        if self._state is None:
            return local
        whole = local.new_zeros(total, local.shape[1])
        whole[self.share] = local.detach()
        dist.all_reduce(whole)
        if local.requires_grad:
            local.register_hook(lambda gradient: gradient * self.count)
        whole[self.share] = local
        return whole
