"""Trains the two members. A batch shows each frame twice, and the two views must agree."""

from collections.abc import Iterable, Sequence
from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from isthmus.models.geometry import Box
from isthmus.models.networks.nodule import CropClassifier, NoduleFinder, grey_encoder_weights
from isthmus.models.runtime import best_device
from isthmus.models.tasks.nodule.finding import CLOSE_UP, FINDER
from isthmus.models.tasks.nodule.preprocessing import (
    MAP_STRIDE,
    NoduleSettings,
    crop_window,
    fit_inside,
    network_input,
    pad_to,
)
from isthmus.models.training.loop import Plan, fit
from isthmus.models.training.recipes.nodule import augmentation as augment
from isthmus.models.training.recipes.nodule.decoys import draw_decoy
from isthmus.models.training.recipes.nodule.examples import (
    CLASSES,
    NO_NODULE,
    NOT_THYROID,
    UNDIAGNOSED,
    Example,
)
from isthmus.models.training.run import Run

AGREEMENT_WEIGHT = 0.1
LABEL_SMOOTHING = 0.03
# The shares of a finder's batch; diagnosed frames fill the rest.
FURTHER_SHARES = {UNDIAGNOSED: 0.1, NO_NODULE: 0.03, NOT_THYROID: 0.07}
DECOY_SHARE = 0.025
UNKNOWN = -1


class NoduleTraining(NoduleSettings):
    finder_epochs: PositiveInt = 40
    close_up_epochs: PositiveInt = 30


def _frames_per_batch() -> int:
    return 48 if best_device() == "cuda" else 12


def _plan(frames: int) -> Plan:
    def optimiser(parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(parameters, lr=1.2e-3, weight_decay=0.05, fused=True)

    return Plan(steps=max(frames // _frames_per_batch(), 100), optimiser=optimiser)


def _diagnosis(example: Example) -> np.float32:
    return np.float32(CLASSES.index(example.label) if example.label in CLASSES else UNKNOWN)


def _stack(views: Iterable[Sequence[np.ndarray | np.generic]]) -> list[np.ndarray]:
    return [np.stack(column) for column in zip(*views, strict=True)]


def _diagnosis_loss(logits: Tensor, diagnoses: Tensor) -> Tensor:
    """Neighbours in the batch are two views of one frame."""
    targets = diagnoses.clamp(LABEL_SMOOTHING, 1 - LABEL_SMOOTHING)
    known = (diagnoses != UNKNOWN).float()
    disagreement = (logits[0::2] - logits[1::2]).square().repeat_interleave(2)
    losses = cross_entropy(logits, targets, reduction="none") + AGREEMENT_WEIGHT * disagreement
    return (losses * known).sum() / known.sum().clamp(min=1)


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


def _finder_view(example: Example, settings: NoduleSettings, rng: Generator) -> list[np.ndarray | np.generic]:
    keep = example.box or _random_box(example.scan.shape, 0.4, rng)
    window = augment.window_around(keep, example.scan.shape, rng)
    # Some public frames of other organs were squeezed into squares, which the gate must not learn.
    stretch = 1.5 if not example.box or rng.random() < 0.1 else 1.1
    scan, mask = augment.warp([_with_marks(example, rng), example.target()], window, rng, stretch)
    size = settings.finder_size
    target = cv2.resize(
        pad_to(fit_inside(mask, size), size),
        None,
        fx=1 / MAP_STRIDE,
        fy=1 / MAP_STRIDE,
        interpolation=cv2.INTER_AREA,
    )
    return [
        network_input(augment.change_scanner(scan, rng), size),
        target.astype(np.float32) / 255,
        np.float32(example.box is not None and example.outline_mask is None),
        _diagnosis(example),
        np.float32(example.label != NOT_THYROID),
    ]


def _dice_loss(found: Tensor, target: Tensor) -> Tensor:
    found, target = found.flatten(1), target.flatten(1)
    return 1 - (2 * (found * target).sum(1) + 1) / (found.square().sum(1) + target.square().sum(1) + 1)


def _outline_loss(logits: Tensor, target: Tensor, only_boxed: Tensor) -> Tensor:
    """A box fixes how far a nodule reaches along each axis, but says little of the rim inside it."""
    found = logits.sigmoid()
    rows, columns = target.amax(2), target.amax(1)
    reach = _dice_loss(found.amax(2), rows) + _dice_loss(found.amax(1), columns)
    in_box = rows[:, :, None] * columns[:, None, :]
    trust = 1 - 0.75 * only_boxed[:, None, None] * in_box * (1 - target)
    pixels = (cross_entropy(logits, target, reduction="none") * trust).mean((1, 2))
    has_nodule = rows.amax(1) > 0
    return 2 * pixels + has_nodule * (_dice_loss(found * trust, target * trust) + 0.5 * reach)


def _finder_loss(
    finder: nn.Module, scans: Tensor, target: Tensor, only_boxed: Tensor, diagnoses: Tensor, thyroid: Tensor
) -> Tensor:
    maps, gate = (output.float() for output in finder(scans))
    malignant = (maps[:, 1] * target).sum((1, 2)) / target.sum((1, 2)).clamp(min=1e-3)
    return (
        (_outline_loss(maps[:, 0], target, only_boxed) * thyroid).mean()
        + _diagnosis_loss(malignant, diagnoses)
        + 0.5 * cross_entropy(gate, thyroid)
    )


def _draw_for_finder(
    pools: Sequence[Sequence[Example]],
    shares: Sequence[float],
    frames: int,
    settings: NoduleSettings,
    rng: Generator,
) -> list[np.ndarray]:
    """An empty pool stands for decoys."""
    chosen = [
        pool[rng.integers(len(pool))] if pool else Example(label=NOT_THYROID, scan=draw_decoy(rng))
        for pool in (pools[index] for index in rng.choice(len(pools), frames, p=shares).tolist())
    ]
    return _stack(_finder_view(example, settings, rng) for example in chosen for _ in range(2))


def fit_finder(examples: Sequence[Example], settings: NoduleTraining, run: Run) -> nn.Module:
    further = {label: pool for label in FURTHER_SHARES if (pool := [e for e in examples if e.label == label])}
    shares = [DECOY_SHARE, *(FURTHER_SHARES[label] for label in further)]
    pools = [[], *further.values(), [example for example in examples if example.label in CLASSES]]
    draw = partial(_draw_for_finder, pools, [*shares, 1 - sum(shares)], _frames_per_batch(), settings)
    finder = NoduleFinder()
    finder.encoder.load_state_dict(grey_encoder_weights(run.initial_weights))
    return fit(FINDER, finder, draw, _finder_loss, _plan(settings.finder_epochs * len(examples)), run)


def _crop_view(example: Example, settings: NoduleSettings, rng: Generator) -> list[np.ndarray | np.generic]:
    assert example.box
    # The finder's box is never exact.
    error = rng.normal(0, 0.09, 4).clip(-0.3, 0.3) * ([example.box.width, example.box.height] * 2)
    found = Box(*(np.array(example.box) + error).round().astype(int).tolist())
    (crop,) = augment.warp([_with_marks(example, rng)], crop_window(found, example.scan.shape, settings), rng)
    return [network_input(augment.change_scanner(crop, rng), settings.crop_size), _diagnosis(example)]


def _draw_crops(pool: Sequence[Example], frames: int, settings: NoduleSettings, rng: Generator) -> list[np.ndarray]:
    chosen = rng.integers(len(pool), size=frames).tolist()
    return _stack(_crop_view(pool[index], settings, rng) for index in chosen for _ in range(2))


def _crop_loss(classifier: nn.Module, crops: Tensor, diagnoses: Tensor) -> Tensor:
    return _diagnosis_loss(classifier(crops).float(), diagnoses)


def fit_close_up(examples: Sequence[Example], settings: NoduleTraining, run: Run) -> nn.Module:
    pool = [example for example in examples if example.label in CLASSES]
    draw = partial(_draw_crops, pool, _frames_per_batch(), settings)
    classifier = CropClassifier()
    classifier.encoder.load_state_dict(grey_encoder_weights(run.initial_weights))
    return fit(CLOSE_UP, classifier, draw, _crop_loss, _plan(settings.close_up_epochs * len(pool)), run)
