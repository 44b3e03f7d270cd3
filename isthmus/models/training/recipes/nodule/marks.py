"""A case's frame and the nodule marked in it."""

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from isthmus.models.inputs.ultrasound.values import Ultrasound
from isthmus.models.training.dataset import LABELS, Case, DatasetError


def read_case(case: Case) -> Ultrasound:
    if case.file is None or not case.file.is_file():
        raise DatasetError(f"Line {case.line} of {LABELS} names no file.")
    return read_ultrasound(case.file)


def read_mask(case: Case, shape: tuple[int, ...]) -> np.ndarray | None:
    """255 inside the drawn outlines."""
    if case.mask is None:
        return None
    mask = cv2.imdecode(np.fromfile(case.mask, np.uint8), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    if mask is None or mask.shape != shape:
        raise UnreadableError(f"The mask must be a picture of {shape[1]} × {shape[0]} pixels, like its frame.")
    return np.where(mask > mask.max() / 2, 255, 0).astype(np.uint8)


def box_of(mask: np.ndarray) -> Box | None:
    x, y, width, height = cv2.boundingRect(mask)
    return Box(x, y, x + width, y + height) if width else None
