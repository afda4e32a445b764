"""How documents reach the network on this machine: the device, the precision, and the size of a pass."""

import ctypes
import importlib.util
import platform
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from clonegraph.errors import InputError
from clonegraph.features import packing, ragged, schema
from clonegraph.model.lanes import lane_count

CPU_ROW = 2048  # slots in a CPU pass: its activations stay in cache, and its products still run at full rate
ROW_MULTIPLE = 128  # on a GPU: whole attention blocks, and never the 64 left over that breaks cuDNN on Hopper
CPU_ROW_MULTIPLE = 32  # so that oneDNN meets few shapes
SCORING_PASS = 65_536


@dataclass(frozen=True)
class Engine:
    device: torch.device
    dtype: torch.dtype
    slots: int  # the longest document

    @classmethod
    def choose(cls, precision: str, slots: int) -> "Engine":
        if torch.cuda.is_available():
            device = torch.device("cuda", torch.cuda.current_device())
            best = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        else:
            _tune_cpu()
            device = torch.device("cpu")
            best = "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"
            if precision == "fp16":
                raise InputError("precision fp16 needs a GPU")
        dtypes = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
        return cls(device, dtypes[best if precision == "auto" else precision], slots)

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def name(self) -> str:
        device = torch.cuda.get_device_name(self.device) if self.on_gpu else f"{torch.get_num_threads()} CPU threads"
        return f"{device}, {str(self.dtype).removeprefix('torch.')}"

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    @property
    def can_compile(self) -> bool:
        has_tools = importlib.util.find_spec("triton") is not None and shutil.which("gcc") is not None
        return self.on_gpu and self.dtype == torch.bfloat16 and has_tools

    @property
    def lanes(self) -> int:
        return 1 if self.on_gpu else lane_count()

    def passes(self, documents: pa.Table, max_tokens: int) -> Iterator[tuple[np.ndarray, pa.Table]]:
        """Pack documents; yield the rows of each pass through the network, after the documents' places in the table."""
        sizes = ragged.lengths(documents[schema.INPUT_IDS])
        if self.on_gpu:
            length = _rounded_up(self.slots, ROW_MULTIPLE)
            rows = packing.plan_rows(sizes, length)
            count = -(-len(rows) // max(max_tokens // length, 1))
            plans = [(rows[start::count], length) for start in range(count)]
        else:  # a pass is one row, as long as its documents, and every lane gets as many
            count = _rounded_up(-(-int(sizes.sum()) // min(CPU_ROW, max_tokens)), self.lanes)
            rows = packing.plan_even_rows(sizes, count)
            plans = [([row], _rounded_up(int(sizes[row].sum()), CPU_ROW_MULTIPLE)) for row in rows]
        for plan, length in plans:
            yield np.concatenate(plan), packing.pack(documents, plan, length)


def _rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@cache
def _tune_cpu() -> None:
    if platform.libc_ver()[0] == "glibc":
        # glibc hands large blocks back to the kernel at once, so each step would page all its tensors in again.
        mallopt, trim_threshold, mmap_max = ctypes.CDLL("libc.so.6").mallopt, -1, -4
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)
