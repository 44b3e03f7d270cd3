"""The files of a simulated exam. Each function writes its own into a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydicom import Dataset, uid

from isthmus.models.simulation.mri import write_mri_exam
from isthmus.models.simulation.slides import simulate_section, write_whole_slide
from isthmus.models.simulation.ultrasound import simulate_thyroid_frame

WriteFiles = Callable[[Path], object]

MM_PER_PIXEL = 0.1
_CENTIMETRES, _TWO_DIMENSIONAL, _TISSUE = 3, 1, 1  # DICOM's codes for an ultrasound region.
_RED, _BLUE = (225, 45, 20), (20, 70, 225)


def _write_dicom(path: Path, pixels: np.ndarray, photometric: str) -> None:
    dataset, region = Dataset(), Dataset()
    dataset.SOPClassUID, dataset.Modality = uid.UltrasoundImageStorage, "US"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    dataset.set_pixel_data(pixels, photometric, 8)
    region.RegionSpatialFormat, region.RegionDataType = _TWO_DIMENSIONAL, _TISSUE
    region.RegionLocationMinX0 = region.RegionLocationMinY0 = 0
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = dataset.Columns - 1, dataset.Rows - 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = _CENTIMETRES
    region.PhysicalDeltaX = region.PhysicalDeltaY = MM_PER_PIXEL / 10
    dataset.SequenceOfUltrasoundRegions = [region]
    dataset.save_as(path, enforce_file_format=True)


def ultrasound(name: str, seed: int, **look: Any) -> WriteFiles:
    return lambda folder: _write_dicom(folder / name, simulate_thyroid_frame(seed, **look)[0], "MONOCHROME2")


def colour_doppler(name: str, seed: int) -> WriteFiles:
    def write(folder: Path) -> None:
        grey, nodule = simulate_thyroid_frame(seed)
        pixels = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        centre = (nodule.xmin + nodule.xmax) // 2, (nodule.ymin + nodule.ymax) // 2
        rim = nodule.width // 2 + 6, nodule.height // 2 + 6
        for number, start in enumerate(range(0, 360, 60)):
            cv2.ellipse(pixels, centre, rim, 0, start, start + 35, (_RED, _BLUE)[number % 2], 11, cv2.LINE_AA)
        _write_dicom(folder / name, pixels, "RGB")

    return write


def marked_mri(seed: int, *, malignant: bool) -> WriteFiles:
    return lambda folder: write_mri_exam(folder / "Simulated MRI", seed, malignant=malignant)


def whole_slide(name: str, seed: int, *, papillary_share: float) -> WriteFiles:
    return lambda folder: write_whole_slide(
        folder / name, simulate_section(seed, papillary_share=papillary_share, side=1536)
    )
