"""Makes one hospital's scans look like many scanners'. No quarter turns: they would erase "taller than wide"."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from isthmus.models.geometry import Box
from isthmus.models.tasks.nodule.preprocessing import resize


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def window_around(keep: Box, shape: tuple[int, ...], rng: Generator, *, tight: bool) -> Box:
    """Another depth and width of view that still shows `keep`, from a tight crop to the scan with a border."""
    height, width = shape
    tightest = rng.choice([0.95, 0.6, 0.15], p=[0.3, 0.35, 0.35]) if tight else 0.8
    left, top, right, bottom = rng.uniform(tightest, 1.12, 4)
    return Box(
        round(keep.xmin - left * keep.xmin) - 2,
        round(keep.ymin - min(top + 0.25, 1.05) * keep.ymin) - 2,
        round(keep.xmax + right * (width - keep.xmax)) + 2,
        round(keep.ymax + bottom * (height - keep.ymax)) + 2,
    )


def warp(layers: list[np.ndarray], window: Box, rng: Generator, stretch: float = 1.1) -> list[np.ndarray]:
    """The window of each layer, all mirrored, tilted and stretched alike."""
    widen = log_uniform(rng, 1 / stretch, stretch)
    size = max(round(window.width * widen), 8), max(window.height, 8)
    centre = (window.xmin + window.xmax - 1) / 2, (window.ymin + window.ymax - 1) / 2
    matrix = cv2.getRotationMatrix2D(centre, rng.normal(0, 5) if rng.random() < 0.5 else 0.0, 1.0)
    matrix[:, 2] -= np.array(centre)
    matrix[0] *= widen * rng.choice([-1, 1])
    matrix[:, 2] += (np.array(size) - 1) / 2
    return [cv2.warpAffine(layer, matrix, size) for layer in layers]


def _strip(scan: np.ndarray, mask: np.ndarray, height: int, margin: int, rng: Generator) -> list[np.ndarray]:
    """The columns with the nodule and some tissue on each side, at the given height."""
    x, _, width, _ = cv2.boundingRect(mask)
    left, right = margin + rng.integers(scan.shape[1] // 4 + 1, size=2)
    columns = slice(max(x - left, 0), x + width + right)
    strips = scan[:, columns], mask[:, columns]
    return [resize(each, max(each.shape[1] * height / each.shape[0], 2 * margin), height) for each in strips]


def splice(
    first: Sequence[np.ndarray], second: Sequence[np.ndarray], rng: Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From two scans with their masks, one scan with both nodules, and a mask for each.

    Data sets mark one nodule a frame, from which a finder learns to overlook a second. And with two diagnoses in one
    picture, the look of the scanner can give neither away.
    """
    height = first[0].shape[0]
    overlap = max(height // 12, 1)
    (left, left_mask), (right, right_mask) = (
        _strip(scan, mask, height, overlap, rng) for scan, mask in (first, second)
    )
    before, after = ((0, 0), (left.shape[1] - overlap, 0)), ((0, 0), (0, right.shape[1] - overlap))
    fade = np.clip((left.shape[1] - np.arange(left.shape[1] + right.shape[1] - overlap)) / overlap, 0, 1)
    gain = (left.mean() + 1) / (right.mean() + 1)
    scan = (np.pad(left, after) * fade + np.pad(right, before) * gain * (1 - fade)).clip(0, 255).astype(np.uint8)
    order = slice(None, None, rng.choice([-1, 1]))
    return scan[:, order].copy(), np.pad(left_mask, after)[:, order], np.pad(right_mask, before)[:, order]


def paint_callipers(scan: np.ndarray, around: Box, rng: Generator) -> None:
    """False marks, on both classes and away from nodules too, so that real ones give nothing away."""
    shade, size = int(rng.integers(170, 256)), int(rng.integers(5, 12))
    marker = int(rng.choice([cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS]))
    centre = np.array([around.xmin + around.xmax, around.ymin + around.ymax]) / 2
    tilt, joined = rng.normal(0, 0.3), rng.random() < 0.4
    for angle in (tilt, tilt + math.pi / 2)[: rng.integers(1, 3)]:
        reach = np.array([around.width * math.cos(angle), around.height * math.sin(angle)]) / 2
        ends = np.array([centre - reach, centre + reach])
        for x, y in ends.astype(int).tolist():
            cv2.drawMarker(scan, (x, y), shade, marker, size)
        if joined:
            dots = int(np.hypot(*reach) * 2 / rng.uniform(1, 7)) + 2
            x, y = np.linspace(ends[0], ends[1], dots).astype(int).T
            scan[y.clip(0, scan.shape[0] - 1), x.clip(0, scan.shape[1] - 1)] = shade


def paint_text(scan: np.ndarray, rng: Generator) -> None:
    for _ in range(rng.integers(1, 4)):
        text = "".join(map(chr, rng.integers(48, 91, rng.integers(2, 9))))
        x, y = rng.random(), rng.choice([0.06, 0.95]) + rng.normal(0, 0.04)
        place = int(x * scan.shape[1]), int(y * scan.shape[0])
        cv2.putText(scan, text, place, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.55), 230, 1, cv2.LINE_AA)


def _smooth_field(shape: tuple[int, ...], cells: tuple[int, int], rng: Generator) -> np.ndarray:
    return cv2.resize(rng.standard_normal(cells, dtype=np.float32), (shape[1], shape[0]))


def change_gamma(scan: np.ndarray, rng: Generator) -> np.ndarray:
    return cv2.LUT(scan, (255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.85, 1.18)).round().astype(np.uint8))


def change_scanner(scan: np.ndarray, rng: Generator) -> np.ndarray:
    """Another resolution, sharpening, speckle, gain by depth, grey map and compression."""
    if rng.random() < 0.3:
        scale = rng.uniform(0.5, 0.9)
        scan = resize(scan, scan.shape[1] * scale, scan.shape[0] * scale)
    values: np.ndarray = scan.astype(np.float32)
    if rng.random() < 0.6:
        blurred = cv2.GaussianBlur(values, (0, 0), rng.uniform(0.6, 1.8), sigmaY=rng.uniform(0.5, 1.3))
        values = cv2.addWeighted(values, (detail := rng.uniform(0, 2.5)), blurred, 1 - detail, 0)
    if rng.random() < 0.5:
        grains = int(scan.shape[0] / rng.uniform(1, 2.2)) + 1, int(scan.shape[1] / rng.uniform(1.3, 4)) + 1
        values *= 1 + np.float32(rng.uniform(0.02, 0.16)) * _smooth_field(scan.shape, grains, rng)
    if rng.random() < 0.5:
        values *= 1 + np.float32(0.14) * _smooth_field(scan.shape, (4, 2), rng)

    levels = np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.55)
    levels += rng.uniform(-0.3, 0.6) * (levels**2 * (3 - 2 * levels) - levels)
    black = rng.uniform(-0.06, 0.1) if rng.random() < 0.5 else 0.0
    levels = (levels - black) * log_uniform(rng, 0.75, 1.5 if rng.random() < 0.85 else 3)
    scan = cv2.LUT(values.clip(0, 255).astype(np.uint8), (levels.clip(0, 1) * 255).round().astype(np.uint8))
    if rng.random() < 0.3:
        encoded = cv2.imencode(".jpg", scan, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])[1]
        scan = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return scan
