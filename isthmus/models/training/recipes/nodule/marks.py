"""A case's frame and the nodule marked in it, by a person or by a trained finder."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from isthmus.models.inputs.ultrasound.values import Ultrasound
from isthmus.models.runtime import Model
from isthmus.models.tasks.nodule.finding import find_regions
from isthmus.models.tasks.nodule.survey import survey
from isthmus.models.training.dataset import LABELS, Case, DatasetError

GATE_SAMPLE = 20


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


def found_mask(scan: np.ndarray, pixel_aspect: float, model: Model) -> np.ndarray:
    """255 on the nodule that the model's finder holds likeliest, if it finds any."""
    mask = np.zeros_like(scan)
    for region in (find_regions(scan, pixel_aspect, model, gated=False) or [])[:1]:
        cv2.fillPoly(mask, [(region.outline * scan.shape[::-1]).round().astype(np.int32)], 255)
    return mask


def largest_part(mask: np.ndarray) -> Box | None:
    """Of several outlined nodules, since a box around them all would show none close up."""
    count, parts = cv2.connectedComponents(mask)
    if count <= 2:
        return box_of(mask)
    return box_of((parts == 1 + np.bincount(parts.ravel().astype(int))[1:].argmax()).astype(np.uint8))


def require_thyroid_scans(cases: Sequence[Case], model: Model) -> None:
    """Said now, and not after hours of training a model that would then judge next to nothing."""
    sample, find = cases[:: max(len(cases) // GATE_SAMPLE, 1)], partial(find_regions, model=model, gated=True)
    reasons = {}
    for case in sample:
        with case.blamed_for(UnreadableError):
            reasons[case.line] = survey(read_case(case), model.bundle.manifest, find).refusal
    refused = [line for line, reason in reasons.items() if reason]
    if len(refused) > len(sample) / 2:
        raise DatasetError(
            f"{len(refused)} of {len(sample)} sampled frames would be refused, "
            f"such as line {refused[0]} of {LABELS}: {reasons[refused[0]]}"
        )
