"""What a run shows while it trains: the progress bar, log.jsonl and TensorBoard."""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.runs import LOG_FILE
from clonegraph.training.state import State

ENTRIES = 200  # in a whole run's log
BAR = "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


class Monitor:
    """Only the rank with a folder shows or writes anything; every rank checks the loss."""

    def __init__(self, folder: Path | None, state: State, progress: float) -> None:
        self.folder, self.state = folder, state
        self.losses: list[Tensor] = []
        self.snippets, self.seconds, self.progress = 0, state.seconds, progress
        interval = 0.5 if sys.stderr.isatty() else 30
        self.bar = tqdm(
            total=1.0, initial=progress, bar_format=BAR, disable=not folder, mininterval=interval, smoothing=0.05
        )
        if folder:  # what a killed run logged after its last checkpoint is dropped, as those steps are taken again
            storage.write_text(folder / LOG_FILE, "".join(json.dumps(entry) + "\n" for entry in state.log))
            self.board = SummaryWriter(str(folder / "tensorboard"), purge_step=state.step + 1)

    def step(self, loss: Tensor, snippets: int, rates: dict[str, float], progress: float) -> None:
        self.losses.append(loss.detach())  # read only now and then, since reading makes the host wait for a GPU
        self.snippets += snippets
        if int(progress * ENTRIES) > int(self.progress * ENTRIES) or len(self.losses) >= 100:
            mean, speed = self.checked_loss(), self.snippets / max(self.state.seconds - self.seconds, 1e-9)
            self.record({"loss": mean, **rates, "snippets_per_second": speed})
            self.bar.set_postfix_str(f"step {self.state.step}, loss {mean:.3f}, {speed:.0f} snippets/s", refresh=False)
            self.losses, self.snippets, self.seconds = [], 0, self.state.seconds
        self.bar.update(min(progress - self.progress, 1 - self.bar.n))
        self.progress = progress

    def checked_loss(self) -> float:
        mean = torch.stack(self.losses).mean() if self.losses else torch.zeros(())
        if not mean.isfinite():
            raise InputError(
                f"the loss is {mean.item()} by step {self.state.step}, so training stopped; "
                "start a new run with a lower --learning_rate and --matrix_learning_rate, or with --precision fp32"
            )
        return mean.item()

    def record(self, figures: dict[str, Any]) -> None:
        if not self.folder:
            return
        entry = {"step": self.state.step, "seconds": round(self.state.seconds, 2), **figures}
        self.state.log.append(entry)
        with (self.folder / LOG_FILE).open("a") as file:
            file.write(json.dumps(entry) + "\n")
        for name, value in figures.items():
            if value is not None:
                self.board.add_scalar(name, value, self.state.step)

    def validation(self, figures: dict[str, float | None]) -> None:
        self.record(figures)
        self.bar.write(f"step {self.state.step}: {describe(figures)}", file=sys.stderr)

    def close(self) -> None:
        self.bar.close()
        if self.folder:
            self.board.close()


def describe(figures: dict[str, float | None]) -> str:
    """The whole model's figures, and then those of each source and each part alone."""

    def one(name: str) -> str:
        ranking = figures[f"{name}_map_at_r"]
        return f"F1 {figures[f'{name}_f1']:.4f}" + ("" if ranking is None else f", MAP@R {ranking:.4f}")

    others = [key.removesuffix("_f1") for key in figures if key.endswith("_f1") and key != "validation_f1"]
    labels = [name.removeprefix("validation/") if "/" in name else f"{name} alone" for name in others]
    details = "; ".join(f"{label}: {one(name)}" for label, name in zip(labels, others, strict=True))
    return f"validation {one('validation')}" + (f" ({details})" if details else "")
