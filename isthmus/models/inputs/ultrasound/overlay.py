"""Tells colour that a scanner lays over tissue from the operator's marks: flow is patches, marks are strokes."""

import cv2
import numpy as np

VIVID = 30
FINEST_SIDE_PX = 1000  # The sizes below hold for scans up to this wide.

_RIM = 0.06  # Logos, focus marks and colour bars sit in this outer share of a scan.
_WASH_STRENGTH, _WASH_SHARE = 12, 0.03
_BLOB_RADIUS_PX = 3.2  # No stroke is this thick, except where two cross.
_BLOB_SOLIDITY = 0.75  # Crosses and letters fill less of their convex hull.
_PATCH_RADIUS_PX = 5.5
_ANY_HUE_RADIUS_PX = 10  # Larger than a scanner's icons.
_FLOW_SHARE = 0.0002
_TWO_WAY_SHARE = 0.0005  # Thin vessels look like strokes, but marks do not come in both red and blue.


def has_wash(strength: np.ndarray) -> bool:
    """Whether a wide area of a reduced scan is coloured, however faintly, as in elastography."""
    coloured = (_without_rim(strength) > _WASH_STRENGTH).view(np.uint8)
    return cv2.countNonZero(cv2.erode(coloured, np.ones((7, 7), np.uint8))) > _WASH_SHARE * strength.size


def has_flow(chroma: np.ndarray) -> bool:
    inner = _without_rim(chroma)
    strength = np.abs(inner)
    # JPEG smears a stroke's colour, so a pixel counts only where it reaches half the peak beside it.
    vivid = (strength > VIVID) & (2 * strength > cv2.dilate(strength, np.ones((5, 5), np.uint8)))
    if not vivid.any():
        return False
    # Flow runs from red to orange one way and is blue the other. Marks are mostly yellow, green or cyan.
    degrees = np.angle(inner, deg=True)
    towards, away = vivid & (degrees > -68) & (degrees < 20), vivid & (degrees > 80) & (degrees < 150)
    return (
        min(_area_without_specks(towards), _area_without_specks(away)) > _TWO_WAY_SHARE * chroma.size
        or _radius(vivid) >= _ANY_HUE_RADIUS_PX
        or _patch_area(towards | away) > _FLOW_SHARE * chroma.size
    )


def _area_without_specks(mask: np.ndarray) -> int:
    return cv2.countNonZero(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)))


def _without_rim(scan: np.ndarray) -> np.ndarray:
    rows, columns = (round(side * _RIM) for side in scan.shape)
    return scan[rows : scan.shape[0] - rows, columns : scan.shape[1] - columns]


def _radius(mask: np.ndarray) -> float:
    """Of the largest disc that fits into the mask."""
    return float(cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3).max())


def _patch_area(mask: np.ndarray) -> int:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    total = 0
    for label, (left, top, width, height, area) in enumerate(stats[1:].tolist(), 1):
        if min(width, height) < 2 * _BLOB_RADIUS_PX:
            continue
        part = labels[top : top + height, left : left + width] == label
        hull = cv2.convexHull(cv2.findNonZero(part.view(np.uint8)))
        solid = area > _BLOB_SOLIDITY * (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2)
        if _radius(part) >= (_BLOB_RADIUS_PX if solid else _PATCH_RADIUS_PX):
            total += area
    return total
