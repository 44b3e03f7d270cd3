"""The circumstances of one training run."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:
    from pydantic import BaseModel

    from isthmus.models.bundle import Bundle

# Called with a stage's name, the share of it that is done, and the current loss if it has one.
Report = Callable[[str, float, float | None], None]
InitialWeights = Path | Literal["imagenet", "random"]


class RunError(Exception):
    """Says why a run's options cannot be followed."""


def parse_settings(assignments: Sequence[str]) -> dict[str, object]:
    """From NAME=VALUE. A value with commas, such as 96,64, is a list."""
    if odd := next((each for each in assignments if "=" not in each), None):
        raise RunError(f"Write a setting as NAME=VALUE; got {odd}.")
    pairs = (each.split("=", 1) for each in assignments)
    return {
        name.strip().lower().replace("-", "_"): value.split(",") if "," in value else value.strip()
        for name, value in pairs
    }


def report_nothing(stage: str, done: float, loss: float | None) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Run:
    checkpoints: Path
    deadline: float = math.inf  # On the clock of `time.monotonic`.
    seed: int = 0
    initial_weights: InitialWeights = "imagenet"
    parent: Bundle | None = None  # A trained model to fine-tune, in place of those weights.
    settings: Mapping[str, object] = field(default_factory=dict)  # The user's changes to the recipe's own.
    report: Report = report_nothing

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    def settings_as[Settings: BaseModel](self, schema: type[Settings]) -> Settings:
        from pydantic import ValidationError

        if unknown := sorted(set(self.settings) - set(schema.model_fields)):
            raise RunError(f"This recipe has no setting {unknown[0]}. It has {', '.join(schema.model_fields)}.")
        try:
            return schema.model_validate(self.settings)
        except ValidationError as error:
            first = error.errors()[0]
            raise RunError(f"The setting {'.'.join(map(str, first['loc']))} is not valid: {first['msg']}.") from error

    def share(self, of_time_left: float) -> Self:
        """The same run with an earlier deadline, for one of several stages."""
        return replace(self, deadline=time.monotonic() + of_time_left * self.seconds_left)
