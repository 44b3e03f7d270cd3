"""One field, as a microscope's camera saves it."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from isthmus.models.geometry import Box
from isthmus.models.inputs.formats import Format, failing_as_damaged
from isthmus.models.inputs.pictures import decode_picture
from isthmus.models.inputs.slide.values import Progress, Size, plausible_pixel_size, resampled
from isthmus.models.inputs.source import Patient, UnreadableError

_MICRONS_PER_INCH = 25_400
# Cameras fill the resolution tags with a printer's figure or their sensor's pitch. Both are coarser than this.
_COARSEST_CALIBRATION_MICRONS = 1.0


class Photograph:
    is_whole = False
    zoom_steps: tuple[int, ...] = ()

    def __init__(self, path: Path, file_format: Format) -> None:
        decoded = decode_picture(path, file_format)
        if decoded.frame_count > 1:
            raise UnreadableError(
                f"This microscope picture holds {decoded.frame_count} images. Export each field as a file of its own."
            )
        picture = decoded.pictures[0]
        self._pixels = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
        self.bounds = Box(0, 0, picture.shape[1], picture.shape[0])
        self.microns_per_pixel = _calibration(path, file_format)
        self.patient = Patient()

    def read(self, box: Box, size: Size) -> np.ndarray:
        return resampled(box.crop(self._pixels), size)

    def overview(self, report: Progress) -> np.ndarray:
        return self._pixels

    def close(self) -> None:
        pass


def _calibration(path: Path, file_format: Format) -> float | None:
    with failing_as_damaged(f"{file_format} picture"), Image.open(path, formats=[file_format]) as image:
        x, y = map(float, image.info.get("dpi", (0, 0)))
    if not (x and y):
        return None
    return plausible_pixel_size(_MICRONS_PER_INCH / x, _MICRONS_PER_INCH / y, _COARSEST_CALIBRATION_MICRONS)
