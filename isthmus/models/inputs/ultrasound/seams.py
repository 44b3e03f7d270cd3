"""Finds where two scans meet with little or nothing between them."""

import math

import cv2
import numpy as np

_WIDEST_PX = 1000
_DEPTHS = 96
_BANDS = 4
_NEIGHBOURS = np.r_[-14:-3, 4:15]  # The columns that a candidate is compared with.
_REACH = 18
_MIDDLE = 0.06  # Scanners split the screen in half, so a seam further off needs to be plainer.
_CONTRAST_IN_THE_MIDDLE, _CONTRAST_ELSEWHERE = 2.0, 4.0


def seam_column(scan: np.ndarray) -> int | None:
    """The first column of the right pane, if the scan is two side by side.

    Layers of tissue run on from column to column, even through a shadow. At a seam they all break at once.
    """
    height, width = scan.shape
    start, step = int(0.3 * width), math.ceil(width / _WIDEST_PX)
    strip = np.ascontiguousarray(scan[:: math.ceil(height / (4 * _DEPTHS)), start : width - start : step])
    if strip.shape[1] < 3 * _REACH:
        return None

    def in_the_middle(place: int) -> bool:
        return abs((start + place * step) / width - 0.5) < _MIDDLE

    place, contrast = _sharpest_break(strip)
    if contrast > (_CONTRAST_IN_THE_MIDDLE if in_the_middle(place) else _CONTRAST_ELSEWHERE):
        return start + place * step
    divider = _divider(strip)
    return start + divider * step if divider and in_the_middle(divider) else None


def _layers(strip: np.ndarray) -> np.ndarray:
    """How brightness changes with depth. The root lets dark tissue count as much as bright."""
    size = (strip.shape[1], _DEPTHS + 1)
    levels = cv2.resize(np.sqrt(strip, dtype=np.float32), size, interpolation=cv2.INTER_AREA)
    return levels[1:] - levels[:-1]


def _mismatch(layers: np.ndarray, *, apart: int) -> np.ndarray:
    return np.minimum(np.abs(layers[:, apart:] - layers[:, :-apart]), 3)


def _sharpest_break(strip: np.ndarray) -> tuple[int, float]:
    """Its column, and how many times worse the layers match there than beside it."""
    for operation in (cv2.MORPH_OPEN, cv2.MORPH_CLOSE):  # Measuring lines would pass for seams.
        strip = cv2.morphologyEx(strip, operation, np.ones((1, 7), np.uint8))
    mismatch = _mismatch(_layers(strip), apart=2)
    by_band = mismatch.reshape(_BANDS, -1, mismatch.shape[1]).mean(axis=1) + 0.01
    overall = by_band.mean(axis=0)
    peak = _REACH + int(overall[_REACH:-_REACH].argmax())
    contrast = overall[peak] / np.sort(overall[peak + _NEIGHBOURS])[len(_NEIGHBOURS) * 3 // 4]
    # A calliper or a calcification breaks the layers at one depth only.
    in_most_bands = np.sort(by_band[:, peak] / by_band[:, peak + _NEIGHBOURS].mean(axis=1))[1]
    return peak + 1, float(min(contrast, 1.25 * in_most_bands))


def _divider(strip: np.ndarray) -> int | None:
    """The column of a plain line or gutter that runs from top to bottom, between layers that do not match."""
    layers = _layers(strip)
    activity = np.abs(layers).mean(axis=0)
    column = _REACH + int(activity[_REACH:-_REACH].argmin())
    if activity[column] >= 0.5 * min(activity[column - 7], activity[column + 7]):
        return None
    layers = cv2.blur(layers, (3, 3))  # Speckle never matches this far apart.
    across = _mismatch(layers[:, column + np.array([-15, -5, 5, 15])], apart=1).mean(axis=0)
    return column if across[1] > 1.4 * (across[0] + across[2]) / 2 else None


def seam_row(scan: np.ndarray) -> int | None:
    """The first row of the lower pane, if the scan is two on top of each other.

    Only the skin under a probe starts a bright layer along one ruled line across the whole width.
    """
    height, width = scan.shape
    start = int(0.35 * height)
    middle = scan[start : height - start, :: max(width // 64, 1)].astype(np.int16)
    if len(middle) < 8:
        return None
    brightens = (middle[3:] > 1.5 * middle[:-3] + 15).mean(axis=1)
    row = int(brightens.argmax())
    return start + row + 3 if brightens[row] > 0.9 else None
