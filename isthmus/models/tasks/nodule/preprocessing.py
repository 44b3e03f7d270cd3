"""From a scan to the networks' inputs, for training and for serving alike."""

import math
from typing import Annotated

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from isthmus.models.geometry import Box

MAP_STRIDE = 4  # Of the finder's maps.
PATCH, CELLS_PER_PATCH = 14, 4  # The close-up reads square patches of pixels, and maps each as a square of cells.
FinderSide = Annotated[int, Field(ge=32, le=1024, multiple_of=32)]


class NoduleSettings(BaseModel):
    """Stored in the manifest. Sizes are width, then height."""

    model_config = ConfigDict(frozen=True)

    working_pixels: int = Field(160_000, description="A larger scan is first shrunk to this area")
    finder_size: tuple[FinderSide, FinderSide] = (288, 224)
    crop_side: int = Field(154, ge=2 * PATCH, le=32 * PATCH, multiple_of=PATCH)
    crop_scale: float = Field(1.35, description="A crop's side, in lengths of the nodule's longer side")
    crop_margin: float = Field(0.1, description="Added to that side, as a share of the scan's mean side")
    thyroid_from: float = Field(0.5, description="The gate's probability below which a scan is refused")
    first_nodule_from: float = Field(0.65, description="The score that a scan's likeliest nodule needs")
    further_nodules_from: float = 0.65
    outline_from: float = Field(0.6, description="The members' mean probability of a nodule along an outline")

    @property
    def crop_size(self) -> tuple[int, int]:
        return self.crop_side, self.crop_side


def resize(pixels: np.ndarray, width: float, height: float) -> np.ndarray:
    size = max(round(width), 1), max(round(height), 1)
    shrinking = size[0] * size[1] < pixels.size
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def working_scan(scan: np.ndarray, settings: NoduleSettings, pixel_aspect: float = 1.0) -> np.ndarray:
    """The scan with square pixels, and no more detail than the model was trained on."""
    width, height = scan.shape[1], scan.shape[0] * pixel_aspect
    scale = min(math.sqrt(settings.working_pixels / (width * height)), 1.0)
    return resize(scan, width * scale, height * scale)


def fit_inside(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Keeps the proportions, since a nodule that is taller than wide is a sign of cancer."""
    scale = min(size[0] / pixels.shape[1], size[1] / pixels.shape[0])
    return resize(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale)


def pad_to(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Adds black on the right and below."""
    return cv2.copyMakeBorder(
        pixels, 0, size[1] - pixels.shape[0], 0, size[0] - pixels.shape[1], cv2.BORDER_CONSTANT, value=0
    )


def network_input(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(1, rows, columns) of float32 that is the same whatever the scanner's gain."""
    values = pad_to(fit_inside(pixels, size), size).astype(np.float32)
    # Each pixel counts by its own brightness, so the amount of black around the tissue does not matter.
    brightness = (np.square(values).sum() + 1) / (values.sum() + 1)
    return (values * np.float32(2 / brightness) - 1.5)[None]


def crop_window(box: Box, scan_shape: tuple[int, ...], settings: NoduleSettings) -> Box:
    """The square around a nodule, which may reach past the scan."""
    margin = settings.crop_margin * math.sqrt(scan_shape[0] * scan_shape[1])
    side = round(settings.crop_scale * max(box.width, box.height) + margin)
    xmin, ymin = (box.xmin + box.xmax - side) // 2, (box.ymin + box.ymax - side) // 2
    return Box(xmin, ymin, xmin + side, ymin + side)


def cut_out(pixels: np.ndarray, window: Box) -> np.ndarray:
    """Black where the window reaches past the picture."""
    inside = window.intersection(Box(0, 0, pixels.shape[1], pixels.shape[0]))
    patch = np.zeros((window.height, window.width), pixels.dtype)
    if inside.area:
        top, left = inside.ymin - window.ymin, inside.xmin - window.xmin
        patch[top : top + inside.height, left : left + inside.width] = inside.crop(pixels)
    return patch
