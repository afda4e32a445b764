"""Where and in what precision a model runs on this machine."""

import os
import re
import shutil
import subprocess
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch

from clonegraph.errors import InputError
from clonegraph.model.lanes import lane_count

INSTALL = "pip install --force-reinstall torch --index-url https://download.pytorch.org/whl/{}"
OLDER_CUDA, NEWER_CUDA = "cu126", "cu130"  # the first has kernels for Maxwell to Hopper, and suits older drivers
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, precision: str = "auto", device: str = "auto") -> "Runtime":
        chosen = _choose_device(device)
        if chosen.type == "cuda":
            best = "bf16" if torch.cuda.get_device_capability(chosen) >= (8, 0) else "fp16"
        else:
            best = "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"
            if precision == "fp16":
                raise InputError("precision fp16 needs a GPU")
        return cls(chosen, DTYPES[best if precision == "auto" else precision])

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def gains_from_int8(self) -> bool:
        """An x86 CPU without bf16. oneDNN has the kernels."""
        is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512") and torch.backends.mkldnn.is_available()
        return is_x86 and not self.on_gpu and self.dtype == torch.float32

    @property
    def name(self) -> str:
        device = torch.cuda.get_device_name(self.device) if self.on_gpu else f"{torch.get_num_threads()} CPU threads"
        return f"{device}, {str(self.dtype).removeprefix('torch.')}"

    @property
    def lanes(self) -> int:
        return 1 if self.on_gpu else lane_count()

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)


def _choose_device(name: str) -> torch.device:
    """A card that is there but cannot be used is an error: the CPU would take days over the same work."""
    if name == "cpu":
        return torch.device("cpu")
    kind, _, number = name.partition(":")
    if name != "auto" and (kind != "cuda" or (number and not number.isdecimal())):
        raise InputError(f"--device is auto, cpu, cuda or cuda:N, not {name!r}")
    if not torch.cuda.is_available():
        if card := _unseen_card():
            raise InputError(
                f"torch {torch.__version__} cannot use this machine's {card}. Install a build that suits the driver "
                f"with `{INSTALL.format(OLDER_CUDA)}`, or give --device cpu"
            )
        if name != "auto":
            raise InputError(f"--device {name}: no GPU was found")
        return torch.device("cpu")
    index = int(number) if number else torch.cuda.current_device()
    if index >= torch.cuda.device_count():
        raise InputError(f"--device {name}: this machine's GPUs are numbered 0 to {torch.cuda.device_count() - 1}")
    _check_kernels(index)
    return torch.device("cuda", index)


def _unseen_card() -> str | None:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return None  # hidden on purpose
    if not (tool := shutil.which("nvidia-smi")):
        return None
    found = subprocess.run([tool, "--query-gpu=name", "--format=csv,noheader"], capture_output=True, text=True)
    return found.stdout.partition("\n")[0].strip() if found.returncode == 0 else None


def _check_kernels(index: int) -> None:
    """torch calls a card available even when it was built without kernels for it."""
    card = torch.cuda.get_device_capability(index)
    listed = [re.match(r"(sm|compute)_(\d+)(\d)", name) for name in torch.cuda.get_arch_list()]
    built = [(each[1], (int(each[2]), int(each[3]))) for each in listed if each]
    if built and not any(level <= card and (kind == "compute" or level[0] == card[0]) for kind, level in built):
        build = OLDER_CUDA if card < min(level for _, level in built) else NEWER_CUDA
        raise InputError(
            f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)}. Install a build "
            f"that has with `{INSTALL.format(build)}`, or give --device cpu"
        )
