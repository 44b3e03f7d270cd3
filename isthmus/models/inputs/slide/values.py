"""A slide, however it is stored. Places are in its full-resolution pixels, x then y."""

from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.inputs.source import Patient

# From a 100× objective to a scanner's coarsest pass. A file that says otherwise holds a printer's resolution.
FINEST_MICRONS_PER_PIXEL = 0.05
COARSEST_MICRONS_PER_PIXEL = 20.0
_SQUARE_WITHIN = 0.02

Size = tuple[int, int]  # Width, height.
Progress = Callable[[float], None]


class Slide(Protocol):
    bounds: Box  # What was scanned or photographed.
    microns_per_pixel: float | None
    patient: Patient
    is_whole: bool  # False for a photograph of one field.
    zoom_steps: tuple[int, ...]  # The reductions, in powers of two, at which a viewer's tile is quick to read.

    def read(self, box: Box, size: Size) -> np.ndarray:
        """uint8 (rows, columns, RGB) of a box within the bounds, resampled to `size`."""

    def overview(self, report: Progress) -> np.ndarray:
        """The same for all of the bounds, at a size that a browser can show."""

    def close(self) -> None: ...


def plausible_pixel_size(x: float, y: float, coarsest: float = COARSEST_MICRONS_PER_PIXEL) -> float | None:
    """One size in microns, or None for pixels that are not square or that no microscope gives."""
    if FINEST_MICRONS_PER_PIXEL <= x <= coarsest and abs(x - y) <= _SQUARE_WITHIN * x:
        return round((x + y) / 2, 6)
    return None


def fitted(width: int, height: int, longest: int) -> Size:
    """The size that keeps the shape and has no side over `longest`."""
    scale = min(longest / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def resampled(pixels: np.ndarray, size: Size) -> np.ndarray:
    shrinks = size[0] < pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
