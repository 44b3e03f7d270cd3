"""Outlines, as (points, 2) arrays of x and y in shares of a picture's width and height."""

from collections.abc import Iterator

import cv2
import numpy as np

from isthmus.models.geometry import Box


def box_around(outline: np.ndarray, size: tuple[int, ...]) -> Box:
    """`size` is the picture's width and height."""
    low, high = (outline.min(axis=0) * size).round(), (outline.max(axis=0) * size).round()
    return Box(*map(int, low), *map(int, np.maximum(high, low + 1)))


def parts_of(mask: np.ndarray) -> Iterator[tuple[np.ndarray, Box, np.ndarray]]:
    """Each connected part of a boolean map: its outline, its box, and which pixels of that box it covers."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    for contour in contours:
        x, y, width, height = cv2.boundingRect(contour)
        inside = np.zeros((height, width), np.uint8)
        cv2.drawContours(inside, [contour], -1, 1, cv2.FILLED, offset=(-x, -y))
        # A contour runs through the centres of the outermost pixels; the part ends half a pixel further out.
        within = (contour[:, 0] - (x, y)) / np.maximum((width - 1, height - 1), 1)
        yield ((x, y) + within * (width, height)) / mask.shape[::-1], Box(x, y, x + width, y + height), inside > 0
