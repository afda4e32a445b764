"""What our own encoders share: rows that hold several documents, and passes that can run side by side."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from clonegraph.config import Config
from clonegraph.features import packing
from clonegraph.model.backbone import CPU_PASS, Backbone, Pass
from clonegraph.model.batch import Batch
from clonegraph.model.runtime import Runtime

GPU_ROW_MULTIPLE = 128  # whole attention blocks, and never the 64 left over that breaks cuDNN on Hopper
CPU_ROW_MULTIPLE = 32  # so that oneDNN meets few shapes


class Dropout:
    """On a CPU each pass has a generator of its own: passes run side by side, and would share one in no fixed order."""

    def __init__(self, share: float, batch: Batch) -> None:
        self.share, self.generator = share, None
        if share and batch.input_ids.device.type == "cpu":
            self.generator = torch.Generator().manual_seed(torch.initial_seed() ^ int(batch.input_ids.sum()))

    def __call__(self, values: Tensor) -> Tensor:
        if self.generator is None:
            return F.dropout(values, self.share)
        kept = torch.rand(values.shape, generator=self.generator) >= self.share
        return values * kept / (1 - self.share)


class PackedBackbone(Backbone):
    trains_in_lanes = True
    layers: nn.ModuleList

    def __init__(self, config: Config, hidden_size: int, stored_layers: int) -> None:
        super().__init__()
        self.hidden_size, self.num_layers = hidden_size, config.num_layers or stored_layers
        self.dropout, self.longest_document = config.dropout, config.code_length + config.data_flow_length

    def plan(self, sizes: np.ndarray, runtime: Runtime, max_tokens: int) -> list[Pass]:
        if runtime.on_gpu:
            length = packing.round_up(self.longest_document, GPU_ROW_MULTIPLE)
            rows = packing.plan_rows(sizes, length)
            count = -(-len(rows) // max(max_tokens // length, 1))
            return [(rows[start::count], length) for start in range(count)]
        # On a CPU a pass is one row, as long as its documents, and every lane gets as many.
        count = packing.round_up(-(-int(sizes.sum()) // min(CPU_PASS, max_tokens)), runtime.lanes)
        rows = packing.plan_even_rows(sizes, count)
        return [([row], packing.round_up(int(sizes[row].sum()), CPU_ROW_MULTIPLE)) for row in rows]

    def layer_matrices(self) -> list[nn.Parameter]:
        return [each for each in self.layers.parameters() if each.ndim == 2]
