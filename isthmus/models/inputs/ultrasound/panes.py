"""Finds the scans in a frame: without the screen around them, and each pane of a dual view by itself.

A screen is drawn on a few exact grey levels, with strokes of text between. A scan is a wide area of other levels.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.inputs.ultrasound.seams import seam_column, seam_row

_SMALLEST_SIDE_PX = 32
_WORKING_SIDE = 400
_BLACK = 4
_BACKGROUND_SHARE = 0.004  # Of the frame, that must be flat at a level for that level to be the screen's.
_BACKGROUND_TOLERANCE = 2
# Strokes and the gaps between them never fill this window. Growing by the second restores the edges.
_WINDOW, _FILLED, _GROWTH = (7, 7), 0.85, np.ones((5, 5), np.uint8)
_TEXT_CONTRAST = 90
_COMPANION_SHARE = 0.25  # Of the largest area of echoes. Less is an icon, a label or a thumbnail.
_NARROWEST_PANE = 0.25  # Of the widest. Less is a grey bar or a ruler.
_MOST_CUTS = 2


def find_scans(grey: np.ndarray) -> list[Box]:
    """The panes of a uint8 frame, from the top left. A blank frame has none."""
    if min(grey.shape) < _SMALLEST_SIDE_PX:
        return []
    whole = Box(0, 0, grey.shape[1], grey.shape[0])
    step = min(math.ceil(max(grey.shape) / _WORKING_SIDE), min(grey.shape) // _SMALLEST_SIDE_PX)
    echoes = _echoes(np.ascontiguousarray(grey[::step, ::step]))
    boxes = [Box(*(edge * step for edge in box)).intersection(whole) for box in _areas(echoes)]
    panes = [pane for box in boxes for pane in _cut_at_seams(grey, box, _MOST_CUTS)]
    return [pane for pane in panes if min(pane.width, pane.height) >= _SMALLEST_SIDE_PX]


def _echoes(grey: np.ndarray) -> np.ndarray:
    """A mask of what may be tissue."""
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _GROWTH)
    flat = contrast == 0
    flat_by_level = cv2.calcHist([grey], [0], flat.view(np.uint8), [256], [0, 256]).ravel()
    is_screen = np.zeros(256, np.uint8)
    for level in np.flatnonzero(flat_by_level > _BACKGROUND_SHARE * grey.size):
        is_screen[max(level - _BACKGROUND_TOLERANCE, 0) : level + _BACKGROUND_TOLERANCE + 1] = 1
    lit = (grey > _BLACK).view(np.uint8)
    if is_screen[_BLACK + 1 :].any():
        # Tissue passes through the screen's levels too, but is there neither flat nor as sharp as text.
        at_level = cv2.LUT(grey, is_screen).view(np.uint8) & lit
        drawn = cv2.dilate(at_level & (flat | (contrast > _TEXT_CONTRAST)), _GROWTH)
        lit ^= at_level & drawn.view(np.uint8)
    filled = cv2.boxFilter(lit, -1, _WINDOW, normalize=False) > _FILLED * math.prod(_WINDOW)
    return cv2.dilate(filled.view(np.uint8), _GROWTH)


def _areas(echoes: np.ndarray) -> list[Box]:
    """Boxes around the large areas of echoes, from left to right. Areas that share columns are one scan."""
    contours, _ = cv2.findContours(echoes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = [(cv2.contourArea(each), _box_around(each)) for each in contours]
    if not parts:
        return []
    largest, main = max(parts)
    kept = [
        box
        for area, box in parts
        if (area >= _COMPANION_SHARE * largest and box.width >= _NARROWEST_PANE * main.width) or _is_layer_of(main, box)
    ]
    boxes: list[Box] = []
    for box in sorted(kept):
        if boxes and box.xmin < boxes[-1].xmax:
            box = _around(boxes.pop(), box)
        boxes.append(box)
    return boxes


def _is_layer_of(scan: Box, part: Box) -> bool:
    """A cyst or a vessel can part the skin, or the deep tissue, from the rest."""
    slack = 0.08 * scan.width
    within = part.xmin > scan.xmin - slack and part.xmax < scan.xmax + slack
    near = scan.intersection(part).height > -0.15 * scan.height
    return within and near and part.width > 0.6 * scan.width


def _box_around(contour: np.ndarray) -> Box:
    left, top, width, height = cv2.boundingRect(contour)
    return Box(left, top, left + width, top + height)


def _around(a: Box, b: Box) -> Box:
    return Box(min(a.xmin, b.xmin), min(a.ymin, b.ymin), max(a.xmax, b.xmax), max(a.ymax, b.ymax))


def _cut_at_seams(grey: np.ndarray, box: Box, cuts_left: int) -> Iterator[Box]:
    scan = box.crop(grey)
    if cuts_left and (row := seam_row(scan)):
        halves = box._replace(ymax=box.ymin + row), box._replace(ymin=box.ymin + row)
    elif cuts_left and (column := seam_column(scan)):
        halves = box._replace(xmax=box.xmin + column), box._replace(xmin=box.xmin + column)
    else:
        yield box
        return
    for half in halves:
        yield from _cut_at_seams(grey, half, cuts_left - 1)
