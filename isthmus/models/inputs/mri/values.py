"""What an MRI exam is once its headers are read."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from isthmus.models.inputs import limits
from isthmus.models.inputs.mri.diffusion import merge_shells
from isthmus.models.inputs.mri.grid import Grid
from isthmus.models.inputs.source import Patient, UnreadableError

# "adc" is the scanner's own map and "derived" any other computed picture. Neither is ever measured.
SeriesKind = Literal["t2", "dwi", "anatomical", "adc", "derived", "mask"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Series:
    name: str
    kind: SeriesKind
    grid: Grid
    stored_b_values: tuple[int, ...] = ()  # In s/mm², one for each stored volume of a diffusion series.
    decode: Callable[[], np.ndarray]  # Gives the stored volumes as (volume, slice, row, column).
    frame_of_reference: str = ""
    body_part: str = ""

    @property
    def b_values(self) -> list[int]:
        return sorted(set(self.stored_b_values))

    @cached_property
    def volumes(self) -> np.ndarray:
        """float32, with one volume for each of `b_values`, or else a single one."""
        stored = np.nan_to_num(np.ascontiguousarray(self.decode(), np.float32), posinf=0, neginf=0)
        return merge_shells(stored, self.stored_b_values) if self.stored_b_values else stored

    def shares_coordinates_with(self, other: Series) -> bool:
        """The scanner starts a new frame of reference when the patient is positioned anew (PS3.3 C.7.4.1)."""
        return len({self.frame_of_reference, other.frame_of_reference} - {""}) <= 1


@dataclass(frozen=True, kw_only=True)
class UnreadSeries:
    name: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Exam:
    series: tuple[Series, ...]  # In an order that does not depend on the files' order.
    unread: tuple[UnreadSeries, ...]
    patient: Patient


def check_voxel_count(*sizes: int) -> None:
    if math.prod(sizes) > limits.MAX_SERIES_VOXELS:
        raise UnreadableError(
            f"It is too large: the limit is {limits.MAX_SERIES_VOXELS // 10**6} million voxels in a series. "
            "Export the neck alone, and of diffusion the trace images."
        )
