"""A nodule's place in the patient, from drawn outlines or from a mask file."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from isthmus.models.inputs.mri.grid import Grid, Region, resample, transformed
from isthmus.models.inputs.source import UnreadableError

NEARLY_ALL = 0.95
_SAMPLES_PER_AXIS = 4
_MOST_SAMPLES = 16_000_000


def region_of(inside: np.ndarray) -> Region:
    """The smallest box around what is true."""
    marked = (np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    return tuple(slice(int(each[0]), int(each[-1]) + 1) for each in marked)


@dataclass(frozen=True, eq=False)
class Mask:
    """Cropped to what it marks, which is never nothing."""

    grid: Grid
    inside: np.ndarray

    @classmethod
    def of(cls, grid: Grid, inside: np.ndarray) -> Self:
        if not inside.any():
            raise UnreadableError("The mark encloses no voxel.")
        region = region_of(inside)
        return cls(grid.cropped(region), np.ascontiguousarray(inside[region]))

    @property
    def volume_ml(self) -> float:
        """Counted on the mask's own grid. A voxel reaches to the next slice, across any gap."""
        return np.count_nonzero(self.inside) * self.grid.voxel_mm3 / 1000

    def lies_within(self, grid: Grid) -> bool:
        marked = np.flatnonzero(self.inside)
        indices = np.transpose(np.unravel_index(marked[:: 1 + len(marked) // 10**6], self.inside.shape))
        there = transformed(self.grid.index_to_index_of(grid), indices)
        return bool(((there >= -0.5) & (there <= np.array(grid.shape) - 0.5)).all(axis=1).mean() >= NEARLY_ALL)

    def on(self, grid: Grid) -> tuple[Region, np.ndarray]:
        """The region of `grid` around the mask, and in it the voxels that the mask fills at least half."""
        region = grid.region_around(self.grid)
        target = grid.cropped(region)
        filled = np.zeros(target.shape, np.uint8)
        if not filled.size:
            return region, filled > 0
        samples = _SAMPLES_PER_AXIS if filled.size * _SAMPLES_PER_AXIS**3 <= _MOST_SAMPLES else 1
        for offset in itertools.product((np.arange(samples) + 0.5) / samples - 0.5, repeat=3):
            origin = transformed(target.index_to_patient, np.array(offset))
            shifted = Grid.from_steps(target.shape, origin=origin, steps=target.steps)
            filled += resample(self.inside.view(np.uint8), self.grid, shifted)
        return region, filled >= samples**3 / 2


def _enclosed(points: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The pixels whose centres a closed line winds around. OpenCV would add all that the line touches."""
    (x0, y0), (x1, y1) = points.T, np.roll(points, -1, axis=0).T
    centres = np.arange(rows)[:, None] + 0.5
    row, edge = np.nonzero((y0 <= centres) != (y1 <= centres))
    crossing = x0[edge] + (row + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    windings = np.zeros((rows, columns + 1), int)
    np.add.at(windings, (row, np.ceil(crossing - 0.5).clip(0, columns).astype(int)), np.where(y1 > y0, 1, -1)[edge])
    return windings.cumsum(axis=1)[:, :-1] != 0


def mask_from_outlines(grid: Grid, outlines: Iterable[tuple[int, Sequence[tuple[float, float]]]]) -> Mask:
    """Each outline is a slice and its x, y points, with the picture's top left corner at 0, 0."""
    slices, rows, columns = grid.shape
    inside = np.zeros(grid.shape, bool)
    for index, points in outlines:
        if index >= slices or (np.array(points) > (columns, rows)).any():
            raise UnreadableError(f"An outline lies outside the series' {slices} slices of {columns} × {rows} pixels.")
        inside[index] |= _enclosed(np.array(points, float), rows, columns)
    return Mask.of(grid, inside)
