"""What a network is shown of an example, and what it should answer."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from isthmus.models.geometry import Box
from isthmus.models.tasks.nodule.preprocessing import (
    CELLS_PER_PATCH,
    MAP_STRIDE,
    PATCH,
    NoduleSettings,
    crop_window,
    fit_inside,
    network_input,
    pad_to,
    resize,
)
from isthmus.models.training.recipes.nodule import augmentation as augment
from isthmus.models.training.recipes.nodule.examples import CLASSES, NOT_THYROID, Example

UNKNOWN = -1
SPLICED_SHARE = 0.4  # Of the altered views of a nodule.
TRUST_IN_RIM = 0.25

View = Sequence[np.ndarray | np.generic]


def _diagnosis(example: Example | None) -> np.float32:
    return np.float32(CLASSES.index(example.label) if example and example.label in CLASSES else UNKNOWN)


def _random_box(shape: tuple[int, ...], share: float, rng: Generator) -> Box:
    width, height = int(shape[1] * share), int(shape[0] * share)
    x, y = int(rng.integers(shape[1] - width)), int(rng.integers(shape[0] - height))
    return Box(x, y, x + width, y + height)


def _with_marks(example: Example, rng: Generator) -> np.ndarray:
    scan = example.scan.copy()
    if example.box and rng.random() < 0.2:
        augment.paint_callipers(scan, example.box, rng)
    if rng.random() < 0.2:
        augment.paint_callipers(scan, _random_box(scan.shape, rng.uniform(0.08, 0.4), rng), rng)
    if rng.random() < 0.2:
        augment.paint_text(scan, rng)
    return scan


def _target(mask: np.ndarray, size: tuple[int, int], stride: float) -> np.ndarray:
    return resize(pad_to(fit_inside(mask, size), size), *np.divide(size, stride)).astype(np.float32) / 255


def _trust(target: np.ndarray, example: Example | None) -> np.ndarray:
    """A box fixes how far a nodule reaches along each axis, but says little of the rim inside it."""
    if not example or example.outline_mask is not None:
        return np.ones_like(target)
    return 1 - (1 - TRUST_IN_RIM) * np.outer(target.max(axis=1), target.max(axis=0)) * (1 - target)


def _scan_and_mask(example: Example, altered: bool, rng: Generator) -> list[np.ndarray]:
    keep = example.box or _random_box(example.scan.shape, 0.4, rng)
    window = augment.window_around(keep, example.scan.shape, rng, tight=altered)
    # Some public frames of other organs were squeezed into squares, which the gate must not learn.
    stretch = 1.5 if not example.box or (altered and rng.random() < 0.1) else 1.1
    marked = _with_marks(example, rng) if altered else example.scan
    return augment.warp([marked, example.target()], window, rng, stretch)


def finder_view(
    settings: NoduleSettings, partners: Sequence[Example], example: Example, altered: bool, rng: Generator
) -> View:
    """There is room for two nodules: the example's, and that of one of the `partners`."""
    scan, mask = _scan_and_mask(example, altered, rng)
    partner, partners_mask = None, np.zeros_like(mask)
    if partners and altered and example.box and rng.random() < SPLICED_SHARE:
        partner = partners[int(rng.integers(len(partners)))]
        scan, mask, partners_mask = augment.splice((scan, mask), _scan_and_mask(partner, altered, rng), rng)
    size = settings.finder_size
    targets = np.stack([_target(each, size, MAP_STRIDE) for each in (mask, partners_mask)])
    return [
        network_input((augment.change_scanner if altered else augment.change_gamma)(scan, rng), size),
        targets,
        _trust(targets[0], example) * _trust(targets[1], partner),
        np.array([_diagnosis(example), _diagnosis(partner)]),
        np.float32(example.label != NOT_THYROID),
    ]


def close_up_view(settings: NoduleSettings, example: Example, altered: bool, rng: Generator) -> View:
    assert example.box
    # The finder's box is never exact.
    error = rng.normal(0, 0.09, 4).clip(-0.3, 0.3) * ([example.box.width, example.box.height] * 2)
    found = Box(*(np.array(example.box) + error).round().astype(int).tolist())
    marked = _with_marks(example, rng) if altered else example.scan
    crop, mask = augment.warp([marked, example.target()], crop_window(found, example.scan.shape, settings), rng)
    size = settings.crop_size
    target = _target(mask, size, PATCH / CELLS_PER_PATCH)
    return [
        network_input((augment.change_scanner if altered else augment.change_gamma)(crop, rng), size),
        target,
        _trust(target, example),
        _diagnosis(example),
    ]
