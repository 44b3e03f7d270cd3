"""Whole slides through OpenSlide. Only levels are read: a label or macro picture may name the patient."""

import math
from contextlib import ExitStack
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import openslide
from PIL import Image

from isthmus.models.geometry import Box
from isthmus.models.inputs import limits
from isthmus.models.inputs.formats import failing_as_damaged
from isthmus.models.inputs.slide.values import Progress, Size, fitted, plausible_pixel_size, resampled
from isthmus.models.inputs.source import Patient, UnreadableError
from isthmus.models.inputs.tiff import check_page_count

OVERVIEW_SIDE_PX = 2560
_BLOCK_SIDE_PX = 2048  # The most of a level that is in memory at once.
_LEVEL_TOLERANCE = 1.02  # A level's sides are rounded, so one that is meant as 4 reduces by 4.0003.
_MOST_REDUCTION_FOR_A_VIEWER = 4.1


def is_whole_slide(tiff: Path) -> bool:
    """From the headers. OpenSlide opens any tiled TIFF, but an ordinary picture or loop may be tiled too."""
    check_page_count(tiff)
    vendor = openslide.OpenSlide.detect_format(tiff)
    if vendor != "generic-tiff":
        return vendor is not None
    try:
        with Image.open(tiff, formats=["TIFF"]) as image:
            first = image.size
            limits.check_picture_size(width=image.width, height=image.height)
            image.seek(1)
            return image.size != first
    except EOFError:
        return False
    except Exception:  # Too large for a picture, or in an encoding that only OpenSlide may know.
        return True


class WholeSlide:
    """Safe to read from several threads. It also closes when it is dropped."""

    is_whole = True

    def __init__(self, path: Path, patient: Patient | None = None, resources: ExitStack | None = None) -> None:
        self.patient = patient or Patient()
        self._resources = resources or ExitStack()
        with failing_as_damaged("slide"):
            try:
                self._slide = self._resources.enter_context(openslide.OpenSlide(path))
            except openslide.OpenSlideError as error:
                raise UnreadableError(
                    "This slide is damaged, incomplete or in an encoding that OpenSlide cannot read. "
                    "Copy it again, or export it as SVS or as a pyramidal TIFF with JPEG tiles."
                ) from error
            self._reductions = self._slide.level_downsamples
            self._background = "#" + self._slide.properties.get(openslide.PROPERTY_NAME_BACKGROUND_COLOR, "ffffff")
            self.bounds = self._scanned_area()
            self.microns_per_pixel = plausible_pixel_size(self._number("mpp-x"), self._number("mpp-y"))
            self._check_size()
        steps = (2**power for power in range(20) if 2**power < max(self.bounds[2:]) / OVERVIEW_SIDE_PX)
        self.zoom_steps = tuple(
            step for step in steps if step <= _MOST_REDUCTION_FOR_A_VIEWER * self._reductions[self._level_for(step)]
        )

    def _number(self, name: str) -> float:
        return float(self._slide.properties.get(f"openslide.{name}", 0))

    def _scanned_area(self) -> Box:
        x, y, width, height = (int(self._number(f"bounds-{name}")) for name in ("x", "y", "width", "height"))
        whole = Box(0, 0, *self._slide.dimensions)
        scanned = Box(x, y, x + width, y + height).intersection(whole)
        return scanned if scanned.area else whole

    def _check_size(self) -> None:
        tile_pixels = max(
            self._number(f"level[{level}].tile-width") * self._number(f"level[{level}].tile-height")
            for level in range(len(self._reductions))
        )
        if self.bounds.area > limits.MAX_SLIDE_PIXELS or tile_pixels > limits.MAX_PIXELS:
            raise UnreadableError(
                f"This slide is too large: the limit is {limits.MAX_SLIDE_PIXELS // 10**9} billion pixels, stored in "
                f"tiles of up to {limits.MAX_PIXELS // 10**6} million. Export the part that matters."
            )

    def _level_for(self, reduction: float) -> int:
        return self._slide.get_best_level_for_downsample(reduction * _LEVEL_TOLERANCE)

    def overview(self, report: Progress) -> np.ndarray:
        return self.read(self.bounds, fitted(self.bounds.width, self.bounds.height, OVERVIEW_SIDE_PX), report)

    def read(self, box: Box, size: Size, report: Progress = lambda share: None) -> np.ndarray:
        """Block by block, since a slide may have no level near the size that is asked for."""
        scale_x, scale_y = box.width / size[0], box.height / size[1]
        pixels = np.empty((size[1], size[0], 3), np.uint8)
        with failing_as_damaged("slide"):
            level = self._level_for(min(scale_x, scale_y))
            step = max(int(_BLOCK_SIDE_PX * self._reductions[level] / max(scale_x, scale_y)), 1)
            columns, rows = (list(pairwise([*range(0, side, step), side])) for side in size)
            for done, ((top, bottom), (left, right)) in enumerate(product(rows, columns), start=1):
                corner = box.xmin + round(left * scale_x), box.ymin + round(top * scale_y)
                block = self._block(corner, level, (right - left) * scale_x, (bottom - top) * scale_y)
                pixels[top:bottom, left:right] = resampled(block, (right - left, bottom - top))
                report(done / (len(rows) * len(columns)))
        return pixels

    def _block(self, corner: tuple[int, int], level: int, width: float, height: float) -> np.ndarray:
        size = tuple(max(math.floor(side / self._reductions[level] + 0.5), 1) for side in (width, height))
        region = self._slide.read_region(corner, level, (size[0], size[1]))
        if region.getchannel("A").getextrema() != (255, 255):  # What the scanner skipped is transparent.
            region = Image.alpha_composite(Image.new("RGBA", region.size, self._background), region)
        return np.asarray(region.convert("RGB"))

    def close(self) -> None:
        self._resources.close()
