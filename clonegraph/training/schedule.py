"""How far a run has come, by steps or by the clock, and the learning rate there."""

import math
from dataclasses import dataclass

from clonegraph.config import Config


@dataclass(frozen=True)
class Schedule:
    steps: float  # either may be infinite; the one that runs out first ends the run
    seconds: float
    warmup: float
    pretraining: float

    @classmethod
    def of(cls, config: Config, steps_per_epoch: float, spent: float = 0.0) -> "Schedule":
        """`spent` seconds went to setting up. They never take more than half of a time budget."""
        steps = config.max_steps or (math.inf if config.max_minutes else math.ceil(config.num_epochs * steps_per_epoch))
        seconds = 60 * (config.max_minutes or math.inf)
        return cls(steps, max(seconds - spent, seconds / 2), config.warmup_fraction, config.pretrain_fraction)

    def progress(self, step: float, seconds: float) -> float:
        """From 0 to 1."""
        return min(max(step / self.steps, seconds / self.seconds), 1.0)

    def rate(self, progress: float) -> float:
        """A share of the peak. Pre-training and training each rise and then fall in a line."""
        start, end = (0, self.pretraining) if progress < self.pretraining else (self.pretraining, 1)
        return rise_and_fall((progress - start) / (end - start), self.warmup)


def rise_and_fall(progress: float, warmup: float) -> float:
    return progress / warmup if progress < warmup else (1 - progress) / (1 - warmup)
