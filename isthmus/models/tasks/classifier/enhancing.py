"""A bilateral filter, then dynamic histogram equalisation (Abdullah-Al-Wadud and others, 2007)."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

LEVELS = 256
WITHIN_ONE_DEVIATION = 0.683  # Of a normal distribution.


def _between_minima(counts: np.ndarray) -> Iterator[range]:
    used = np.flatnonzero(counts)
    first, last = int(used[0]), int(used[-1])
    smooth = np.convolve(counts, np.ones(3), mode="same")
    minima = [level for level in range(first + 1, last) if smooth[level - 1] > smooth[level] <= smooth[level + 1]]
    return (range(*ends) for ends in pairwise([first, *minima, last + 1]))


def _undominated(counts: np.ndarray, part: range) -> Iterator[range]:
    """A part that is not bell-shaped is cut one deviation either side of its mean, and its tails are tested again."""
    levels, weights = np.array(part), counts[part.start : part.stop]
    if len(part) < 3 or not weights.any():
        yield part
        return
    mean = np.average(levels, weights=weights)
    deviation = np.sqrt(np.average((levels - mean) ** 2, weights=weights))
    middle = range(max(int(np.ceil(mean - deviation)), part.start), min(int(mean + deviation) + 1, part.stop))
    if not middle or counts[middle.start : middle.stop].sum() >= WITHIN_ONE_DEVIATION * weights.sum():
        yield part
        return
    yield from _undominated(counts, range(part.start, middle.start))
    yield middle
    yield from _undominated(counts, range(middle.stop, part.stop))


def equalise_dynamically(picture: np.ndarray) -> np.ndarray:
    """Equalises each part of the histogram within its own range, so that no crowd of levels washes out the rest."""
    counts = np.bincount(picture.ravel(), minlength=LEVELS)
    parts = [part for hill in _between_minima(counts) for part in _undominated(counts, hill) if part]
    # The levels are shared out by each part's span and, more weakly, by its number of pixels.
    claims = np.array([len(part) * np.log1p(counts[part.start : part.stop].sum()) for part in parts])
    edges = np.concatenate([[0], claims.cumsum()]) / claims.sum() * (LEVELS - 1)
    table = np.zeros(LEVELS)
    for part, (low, high) in zip(parts, pairwise(edges), strict=True):
        below = counts[part.start : part.stop].cumsum()
        table[part.start : part.stop] = low + (high - low) * below / max(below[-1], 1)
    return cv2.LUT(picture, table.round().astype(np.uint8))


def enhance(picture: np.ndarray) -> np.ndarray:
    return equalise_dynamically(cv2.bilateralFilter(picture, d=5, sigmaColor=30, sigmaSpace=1.5))
