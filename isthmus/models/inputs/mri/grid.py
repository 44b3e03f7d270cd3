"""Where voxels lie in the patient.

Arrays and indices are always (slice, row, column), from 0, and an index names a voxel's centre. Patient
coordinates are DICOM's, in millimetres: x to the patient's left, y to the back, z to the head.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from isthmus.models.inputs.source import UnreadableError

Plane = Literal["sagittal", "coronal", "axial"]
Region = tuple[slice, ...]

PLAUSIBLE_VOXEL_MM = (0.05, 30.0)
SAME_PLACE_VOXELS = 0.1
_PLANES: tuple[Plane, ...] = ("sagittal", "coronal", "axial")  # By the patient axis that the slices cross.
# Where slices, rows and columns lead as radiologists hang a picture: the patient's left on the right, head up.
_UPRIGHT = {
    "axial": np.array([(0, 0, 1), (0, 1, 0), (1, 0, 0)]),
    "coronal": np.array([(0, 1, 0), (0, 0, -1), (1, 0, 0)]),
    "sagittal": np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)]),
}


def transformed(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points have their three coordinates on the last axis."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    index_to_patient: np.ndarray  # 4 × 4.

    @classmethod
    def from_steps(cls, shape: tuple[int, ...], *, origin: np.ndarray, steps: np.ndarray) -> Self:
        """`steps` has a row for each axis: the way in millimetres to the next slice, row and column."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = np.transpose(steps), origin
        return cls(tuple(map(int, shape)), matrix)

    @property
    def steps(self) -> np.ndarray:
        return self.index_to_patient[:3, :3].T

    @property
    def step_mm(self) -> np.ndarray:
        """Between slices, rows and columns."""
        return np.linalg.norm(self.steps, axis=1)

    @property
    def voxel_mm3(self) -> float:
        return abs(float(np.linalg.det(self.steps)))

    @property
    def plane(self) -> Plane:
        return _PLANES[int(np.abs(np.cross(self.steps[1], self.steps[2])).argmax())]

    @property
    def corners(self) -> np.ndarray:
        """The indices of the eight outer corners, which lie half a voxel past the centres."""
        return np.array(list(itertools.product(*((-0.5, size - 0.5) for size in self.shape))))

    def checked(self) -> Self:
        low, high = PLAUSIBLE_VOXEL_MM
        if not np.isfinite(self.index_to_patient).all() or self.voxel_mm3 <= 0.5 * self.step_mm.prod():
            raise UnreadableError("Its position or orientation in the patient is not valid. Export it again.")
        if not all(low <= step <= high for step in self.step_mm):
            sizes = " × ".join(f"{step:.3g}" for step in self.step_mm[::-1])
            raise UnreadableError(
                f"Its voxels would measure {sizes} mm, which no MRI does. Check its spacing and unit."
            )
        return self

    def index_to_index_of(self, other: Grid) -> np.ndarray:
        return np.linalg.solve(other.index_to_patient, self.index_to_patient)

    def cropped(self, region: Region) -> Grid:
        origin = transformed(self.index_to_patient, np.array([each.start for each in region]))
        return Grid.from_steps(tuple(each.stop - each.start for each in region), origin=origin, steps=self.steps)

    def region_around(self, other: Grid) -> Region:
        """The voxels of this grid that `other` may touch. It is empty where they lie apart."""
        corners = transformed(other.index_to_index_of(self), other.corners)
        starts = np.clip(np.floor(corners.min(axis=0) + 0.5 + 1e-6), 0, self.shape)
        stops = np.clip(np.ceil(corners.max(axis=0) + 0.5 - 1e-6), starts, self.shape)
        return tuple(slice(int(start), int(stop)) for start, stop in zip(starts, stops, strict=True))

    def is_part_of(self, other: Grid) -> bool:
        """Whether each voxel here is one of the other's."""
        corners = transformed(self.index_to_index_of(other), self.corners) + 0.5
        on_borders = np.abs(corners - corners.round()).max() <= SAME_PLACE_VOXELS
        return bool(on_borders) and math.isclose(self.voxel_mm3, other.voxel_mm3, rel_tol=0.01)

    def coincides_with(self, other: Grid) -> bool:
        """Whether both have the same voxels, in whatever order they store them."""
        corners = transformed(self.index_to_index_of(other), self.corners)
        misses = np.abs(corners[:, None] - other.corners).max(axis=2).min(axis=1)
        return math.prod(self.shape) == math.prod(other.shape) and misses.max() <= SAME_PLACE_VOXELS


@dataclass(frozen=True)
class Turn:
    """Reorders and mirrors a stored volume, so that all files of one anatomy give the same array."""

    axes: tuple[int, ...]
    mirrored: tuple[int, ...]
    grid: Grid  # Of the turned volume.

    @classmethod
    def upright(cls, stored: Grid, *, slice_axis: int = 0) -> Self:
        directions = stored.steps / stored.step_mm[:, None]
        one, other = (axis for axis in range(3) if axis != slice_axis)
        wanted = _UPRIGHT[_PLANES[int(np.abs(np.cross(directions[one], directions[other])).argmax())]]
        orders = [(slice_axis, one, other), (slice_axis, other, one)]
        axes = max(orders, key=lambda order: np.abs((directions[list(order)] * wanted).sum(axis=1)).sum())
        steps, shape = stored.steps[list(axes)], np.array(stored.shape)[list(axes)]
        backwards = (steps * wanted).sum(axis=1) < 0
        origin = stored.index_to_patient[:3, 3] + (backwards * (shape - 1)) @ steps
        grid = Grid.from_steps(tuple(shape), origin=origin, steps=np.where(backwards[:, None], -steps, steps))
        return cls(axes, tuple(np.flatnonzero(backwards).tolist()), grid)

    def apply(self, volumes: np.ndarray) -> np.ndarray:
        """To (volume, slice, row, column)."""
        reordered = volumes.transpose(0, *(axis + 1 for axis in self.axes))
        return np.flip(reordered, tuple(axis + 1 for axis in self.mirrored))


def resample(values: np.ndarray, source: Grid, target: Grid, *, smooth: bool = False) -> np.ndarray:
    """The nearest voxel's value, and 0 outside `source`. If `smooth`, a linear blend that extends the edge."""
    from scipy.ndimage import affine_transform

    return affine_transform(
        values,
        target.index_to_index_of(source),
        output_shape=target.shape,
        order=int(smooth),
        mode="nearest" if smooth else "grid-constant",
    )
