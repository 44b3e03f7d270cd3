"""What a recipe hands over to become a bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue
from torch import nn

from isthmus.models.bundle import Bundle, NetworkSpec


@dataclass(frozen=True, kw_only=True)
class TrainedNetwork:
    module: nn.Module
    spec: NetworkSpec
    input_shapes: Sequence[Sequence[int]]  # Without the batch.
    quantised: str | None = None  # The name of a part whose linear layers are served in 8 bits.


@dataclass(frozen=True, kw_only=True)
class Draft:
    """An uncalibrated model. The fields that the manifest has too mean the same."""

    task: str
    classes: Sequence[str]
    further_labels: Sequence[str] = ()
    positive_class: str | None
    networks: Mapping[str, TrainedNetwork]
    borrowed: Mapping[str, Bundle] = field(default_factory=dict)  # Networks to copy by name from other bundles.
    members: Mapping[str, str]
    preprocessing: Mapping[str, JsonValue]
    intended_use: str
    minimum_age_years: float | None = 18
    files: Mapping[str, bytes] = field(default_factory=dict)  # Further files of the bundle, such as a forest.
    limits: Sequence[str] = field(default_factory=list)
