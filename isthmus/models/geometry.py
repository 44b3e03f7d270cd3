"""Places and sizes in a picture. Coordinates are x then y, in pixels from the top left corner."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Box(NamedTuple):
    """Covers the pixels with xmin <= x < xmax and ymin <= y < ymax."""

    xmin: int
    ymin: int
    xmax: int
    ymax: int

    @property
    def width(self) -> int:
        return self.xmax - self.xmin

    @property
    def height(self) -> int:
        return self.ymax - self.ymin

    @property
    def area(self) -> int:
        return max(self.width, 0) * max(self.height, 0)

    @property
    def corners(self) -> list[tuple[int, int]]:
        return [(self.xmin, self.ymin), (self.xmax, self.ymin), (self.xmax, self.ymax), (self.xmin, self.ymax)]

    def moved(self, right: int, down: int) -> Box:
        return Box(self.xmin + right, self.ymin + down, self.xmax + right, self.ymax + down)

    def intersection(self, other: Box) -> Box:
        """Has an area of 0 where the boxes lie apart."""
        return Box(
            max(self.xmin, other.xmin),
            max(self.ymin, other.ymin),
            min(self.xmax, other.xmax),
            min(self.ymax, other.ymax),
        )

    def iou(self, other: Box) -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0

    def crop(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.ymin : self.ymax, self.xmin : self.xmax]


@dataclass(frozen=True, kw_only=True)
class PixelSpacing:
    x_mm: float
    y_mm: float

    def __post_init__(self) -> None:
        if not all(0 < mm < math.inf for mm in (self.x_mm, self.y_mm)):
            raise ValueError(f"Pixel spacing must be positive and finite; got {self}.")
