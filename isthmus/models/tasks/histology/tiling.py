"""Cuts a slide into the tiles that a model sees. Training and serving share it."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from isthmus.models.geometry import Box
from isthmus.models.inputs.slide.stain import tissue_mask
from isthmus.models.inputs.slide.values import Slide, resampled
from isthmus.models.tasks.answering import RefusalError

MOST_ENLARGEMENT = 1.5
MAX_TILES = 2_000_000
_LEAST_TISSUE = 0.25  # Of a tile.
_LEAST_TISSUE_IN_OVERVIEW = 0.08
_LEAST_DETAIL = 0.6  # In grey levels.
# Fine detail over coarse. Real tissue at 0.5 µm a pixel gives 0.4 to 0.7, and under 0.2 once blurred by 1.5 µm.
_LEAST_SHARPNESS = 0.2
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's.

Verdict = Literal["judged", "blank", "blurred"]
Cell = tuple[int, int]  # Row, column.


class Tiling(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    tile_px: int = Field(ge=32, le=1024)
    microns_per_pixel: float | None = Field(gt=0, description="Null where the training data stated none")


@dataclass(frozen=True)
class Specimen:
    """A slide, or a region of it, as it is put to a model."""

    slide: Slide
    overview: np.ndarray
    region: Box
    microns_per_pixel: float | None  # The user's word, or else the file's.

    @property
    def is_whole_slide(self) -> bool:
        return self.slide.is_whole and self.region == self.slide.bounds

    def tissue(self) -> np.ndarray:
        """The region's tissue, at the overview's resolution."""
        bounds, region = self.slide.bounds, self.region
        x, y = self.overview.shape[1] / bounds.width, self.overview.shape[0] / bounds.height
        left, top = int((region.xmin - bounds.xmin) * x), int((region.ymin - bounds.ymin) * y)
        right, bottom = math.ceil((region.xmax - bounds.xmin) * x), math.ceil((region.ymax - bounds.ymin) * y)
        return tissue_mask(self.overview[top:bottom, left:right])


@dataclass(frozen=True)
class Grid:
    """Equal cells over a region. Tiles overlap a little, so that they cover it exactly and each holds its cell."""

    specimen: Specimen
    side: int  # Of a tile, in the slide's pixels.
    tile_px: int

    @classmethod
    def over(cls, specimen: Specimen, tiling: Tiling) -> Self:
        grid = cls(specimen, round(tiling.tile_px * _reduction(specimen, tiling)), tiling.tile_px)
        if min(specimen.region.width, specimen.region.height) < grid.side:
            raise RefusalError(f"This is smaller than one of the model's tiles, which is {grid.side:,} pixels wide.")
        if math.prod(grid.shape) > MAX_TILES:
            raise RefusalError(f"This would take over {MAX_TILES:,} tiles. Check the pixel size, or choose a region.")
        return grid

    @property
    def shape(self) -> tuple[int, int]:
        """Rows, columns."""
        region = self.specimen.region
        return math.ceil(region.height / self.side), math.ceil(region.width / self.side)

    def box(self, cell: Cell) -> Box:
        region, (rows, columns) = self.specimen.region, self.shape
        x = region.xmin + cell[1] * (region.width - self.side) // max(columns - 1, 1)
        y = region.ymin + cell[0] * (region.height - self.side) // max(rows - 1, 1)
        return Box(x, y, x + self.side, y + self.side)

    def cells_with_tissue(self) -> list[Cell]:
        """By the overview, so that glass is never read at full resolution."""
        cover = resampled(self.specimen.tissue().astype(np.uint8) * 255, self.shape[::-1])
        return [(row, column) for row, column in np.argwhere(cover >= 255 * _LEAST_TISSUE_IN_OVERVIEW).tolist()]

    def read(self, cell: Cell) -> np.ndarray:
        return self.specimen.slide.read(self.box(cell), (self.tile_px, self.tile_px))


def _reduction(specimen: Specimen, tiling: Tiling) -> float:
    own, wanted = specimen.microns_per_pixel, tiling.microns_per_pixel
    if wanted is None:
        return 1.0
    if own is None:
        raise RefusalError(
            f"The file does not say how large its pixels are, and the model looks at tissue at {wanted:g} µm a pixel. "
            "State the microns per pixel of this objective and camera."
        )
    if own > wanted * MOST_ENLARGEMENT:
        raise RefusalError(
            f"At {own:g} µm a pixel this is too coarse for the model, which needs {wanted * MOST_ENLARGEMENT:g} µm or "
            "finer. Use a stronger objective."
        )
    return wanted / own


def verdict_on(tile: np.ndarray) -> Verdict:
    if tissue_mask(tile[::2, ::2]).mean() < _LEAST_TISSUE:
        return "blank"
    grey = cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # The finest band starts above one pixel, where a sensor's noise would pass for sharpness.
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 5))
    detail = (fine - middle).std()
    return "judged" if detail >= max(_LEAST_DETAIL, _LEAST_SHARPNESS * (middle - coarse).std()) else "blurred"


def network_input(tiles: np.ndarray) -> np.ndarray:
    """uint8 (tiles, rows, columns, RGB) to float32 (tiles, RGB, rows, columns)."""
    return np.ascontiguousarray(((tiles / np.float32(255) - _MEAN) / _DEVIATION).transpose(0, 3, 1, 2))
