"""Knows a scan again after it was saved at another size or quality, or with callipers added."""

import cv2
import numpy as np

SIDE = 32
ALIKE_FROM = 0.8  # As a correlation. A false match costs little: two rows share a split.
ROWS_AT_ONCE = 512


def look_of(picture: np.ndarray) -> np.ndarray:
    """A unit vector of the scan's coarse pattern, without the bright skin and dark depth that all scans share."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    pattern = (small - cv2.blur(small, (5, 5)))[2:-2, 2:-2]
    pattern = (pattern - pattern.mean(axis=1, keepdims=True)).ravel()
    return pattern / (np.linalg.norm(pattern) or 1)


def alike_groups(looks: np.ndarray) -> np.ndarray:
    """A number for each look, shared by all that a chain of likenesses joins."""
    groups = np.arange(len(looks))
    for start in range(0, len(looks), ROWS_AT_ONCE):
        alike = looks[start : start + ROWS_AT_ONCE] @ looks[: start + ROWS_AT_ONCE].T >= ALIKE_FROM
        for row in np.flatnonzero(alike.sum(axis=1) > 1):
            joined = np.unique(groups[: alike.shape[1]][alike[row]])
            groups[np.isin(groups, joined)] = joined[0]
    return groups
