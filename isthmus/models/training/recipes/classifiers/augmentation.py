"""Each paper's own changes to a square training picture."""

import math

import cv2
import numpy as np
from numpy.random import Generator


def _warp(picture: np.ndarray, linear: np.ndarray, shift: np.ndarray, border: int) -> np.ndarray:
    """`linear` acts on x and y about the centre; `shift` is in shares of the side."""
    side = len(picture)
    centre = np.full(2, (side - 1) / 2)
    matrix = np.column_stack([linear, centre - linear @ centre + shift * side])
    return cv2.warpAffine(picture, matrix, (side, side), borderMode=border)


def shift_shear_zoom(picture: np.ndarray, rng: Generator) -> np.ndarray:
    """Of `cnn-vgg`."""
    shear = math.tan(math.radians(rng.uniform(-10, 10)))
    linear = rng.uniform(0.85, 1.15) * np.array([[1, shear], [0, 1]])
    return _warp(picture, linear, rng.uniform(-0.1, 0.1, 2), cv2.BORDER_REFLECT)


def keep_singular_values(picture: np.ndarray, share: float) -> np.ndarray:
    """The closest picture of lower rank: it looks the same, with slightly other values."""
    left, values, right = np.linalg.svd(picture.astype(np.float32))
    rank = math.ceil(share * len(values))
    return ((left[:, :rank] * values[:rank]) @ right[:rank]).round().clip(0, 255).astype(np.uint8)


def turn_mirror_svd(picture: np.ndarray, rng: Generator) -> np.ndarray:
    """Of `vgg16t`. The quarter turns erase "taller than wide", which is why no other recipe borrows them."""
    if rng.random() < 1 / 3:
        picture = keep_singular_values(picture, rng.uniform(0.2, 0.5))
    return np.rot90(picture[:, :: rng.choice([-1, 1])], int(rng.integers(4)))


def one_warp(layers: tuple[np.ndarray, ...], rng: Generator) -> tuple[np.ndarray, ...]:
    """Of `capsule-bonobo`: exactly one of five changes, made to a picture and its mask alike."""
    same, still = np.eye(2), np.zeros(2)
    changes = [
        (np.array([[0, -1], [1, 0]]), still),  # A quarter turn.
        (1.5 * same, rng.uniform(-0.25, 0.25, 2)),  # A crop to two thirds.
        (0.5 * same, still),
        (same, np.array([0.2, 0])),
        (np.diag([-1, 1]), still),
    ]
    linear, shift = changes[rng.integers(len(changes))]
    return tuple(_warp(layer, linear, shift, cv2.BORDER_CONSTANT) for layer in layers)
