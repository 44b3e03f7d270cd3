"""Drawn pictures that are no ultrasound, so that the gate learns to refuse even where a data set has none."""

import cv2
import numpy as np
from numpy.random import Generator

from isthmus.models.training.recipes.nodule.augmentation import log_uniform


def _clouds(shape: tuple[int, int], rng: Generator) -> np.ndarray:
    """From white noise to smooth gradients."""
    roughness = rng.uniform(-0.5, 1.5)
    total: np.ndarray = np.zeros(shape, np.float32)
    for cells in (2, 5, 12, 30, 80, 240):
        total = (
            total + cv2.resize(rng.standard_normal((cells, cells), dtype=np.float32), shape[::-1]) / cells**roughness
        )
    return (rng.uniform(50, 180) + total / total.std() * rng.uniform(10, 70)).clip(0, 255).astype(np.uint8)


def _shapes(shape: tuple[int, int], rng: Generator) -> np.ndarray:
    """Overlapping objects of all sizes, which have much of a photograph's statistics."""
    picture = _clouds(shape, rng) if rng.random() < 0.6 else np.zeros(shape, np.uint8)
    for _ in range(int(log_uniform(rng, 2, 150))):
        x, y, shade = int(rng.integers(shape[1])), int(rng.integers(shape[0])), int(rng.integers(256))
        width, height = (log_uniform(rng, 4, 130) * rng.uniform(0.3, 1, 2)).astype(int).tolist()
        if rng.random() < 0.6:
            cv2.ellipse(picture, (x, y), (width, height), rng.uniform(0, 180), 0, 360, shade, -1, cv2.LINE_AA)
        else:
            cv2.rectangle(picture, (x, y), (x + width, y + height), shade, int(rng.choice([-1, 1, 2])))
    return cv2.addWeighted(picture, 0.8, _clouds(shape, rng), 0.2, 0)


def _page(shape: tuple[int, int], rng: Generator) -> np.ndarray:
    paper, line = int(rng.choice([0, 30, 220, 255])), int(rng.integers(10, 40))
    picture = np.full(shape, paper, np.uint8)
    for y in range(line, shape[0], line):
        text = "".join(map(chr, rng.integers(32, 123, rng.integers(60))))
        cv2.putText(picture, text, (10, y), cv2.FONT_HERSHEY_SIMPLEX, line / 40, 255 - paper, 1, cv2.LINE_AA)
    return picture


def draw_decoy(rng: Generator) -> np.ndarray:
    draw = (_clouds, _shapes, _shapes, _page)[rng.integers(4)]
    return draw((int(rng.integers(200, 340)), int(rng.integers(240, 420))), rng)
