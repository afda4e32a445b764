"""What the rest of clonegraph asks of a transformer."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from torch import Tensor, nn

from clonegraph.model.batch import Batch
from clonegraph.model.runtime import Runtime

CPU_PASS = 2048  # slots: a pass's activations stay in cache, and its products still run at full rate

Pass = tuple[list[list[int]], int]  # the documents of each row, and the length of a row


class Backbone(nn.Module, ABC):
    hidden_size: int
    num_layers: int
    activations: int
    """About how many values a layer keeps of a token for the backward pass, in units of the hidden size."""
    trains_in_lanes: bool
    """Whether several threads may run training passes at once."""

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """[rows, length, hidden]"""

    @abstractmethod
    def plan(self, sizes: np.ndarray, runtime: Runtime, max_tokens: int) -> list[Pass]:
        """Share documents of these sizes out among passes of at most `max_tokens` slots."""

    @abstractmethod
    def word_embeddings(self) -> nn.Parameter: ...

    @abstractmethod
    def layer_matrices(self) -> list[nn.Parameter]:
        """The weights that Muon updates."""

    @abstractmethod
    def round_for_inference(self, runtime: Runtime) -> None: ...

    @abstractmethod
    def checkpoint(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """The contents of config.json, and the weights, as transformers reads them."""
