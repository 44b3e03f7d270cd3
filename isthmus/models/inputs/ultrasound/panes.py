"""Finds the scans in a frame: without the screen around them, and each pane of a dual view by itself."""

import math

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.inputs.ultrasound.seams import split_panes

_WORKING_SIDE = 400
_BLACK = 4
_SMALLEST_SIDE = 32
_WINDOW = (7, 7)


def find_scans(grey: np.ndarray) -> list[Box]:
    """The panes of a uint8 frame in reading order; none for a blank frame."""
    if min(grey.shape) < _SMALLEST_SIDE:
        return []
    step = min(math.ceil(max(grey.shape) / _WORKING_SIDE), min(grey.shape) // _SMALLEST_SIDE)
    small = np.ascontiguousarray(grey[::step, ::step])
    echoes = _echoes(small)
    found = _extent(echoes)
    if found is None:
        return []
    box = Box(*(edge * step for edge in found)).intersection(Box(0, 0, grey.shape[1], grey.shape[0]))
    if min(box.width, box.height) < _SMALLEST_SIDE:
        return []
    return split_panes(grey, box)


def _echoes(small: np.ndarray) -> np.ndarray:
    flat = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) == 0
    counts = cv2.calcHist([small], [0], flat.view(np.uint8), [256], [0, 256]).ravel()
    drawn = np.full(256, 255, np.uint8)
    drawn[: _BLACK + 1] = 0
    for level in np.flatnonzero(counts > 0.004 * small.size):
        drawn[max(level - 2, 0) : level + 3] = 0
    solid = cv2.blur(cv2.LUT(small, drawn), _WINDOW) > 0.85 * 255
    return cv2.dilate(solid.view(np.uint8), np.ones((5, 5), np.uint8))


def _extent(echoes: np.ndarray) -> Box | None:
    count, _, stats, _ = cv2.connectedComponentsWithStats(echoes, connectivity=4)
    if count == 1:
        return None
    parts = sorted(((area, Box(x, y, x + w, y + h)) for x, y, w, h, area in stats[1:].tolist()), reverse=True)
    largest, box = parts[0]
    for area, part in parts[1:]:
        if area > 0.25 * largest:
            box = Box(min(box[0], part[0]), min(box[1], part[1]), max(box[2], part[2]), max(box[3], part[3]))
    return box
