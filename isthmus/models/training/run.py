"""The circumstances of one training run."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

# Called with a stage's name, the share of it that is done, and the current loss if it has one.
Report = Callable[[str, float, float | None], None]


def report_nothing(stage: str, done: float, loss: float | None) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Run:
    checkpoints: Path
    deadline: float = math.inf  # On the clock of `time.monotonic`.
    seed: int = 0
    initial_weights: Path | Literal["imagenet", "random"] = "imagenet"
    report: Report = report_nothing

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    def share(self, of_time_left: float) -> Self:
        """The same run with an earlier deadline, for one of several stages."""
        return replace(self, deadline=time.monotonic() + of_time_left * self.seconds_left)
