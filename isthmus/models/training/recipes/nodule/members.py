"""Trains the two members: first to look past the scanner, then to make the most of the frames as they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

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
    resize,
)
from isthmus.models.training.loop import Loss, Plan, fit, warm_then_cosine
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

AGREEMENT_WEIGHT = 0.4
LABEL_SMOOTHING = 0.03
# The shares of a finder's batch; diagnosed frames fill the rest.
FURTHER_SHARES = {UNDIAGNOSED: 0.1, NO_NODULE: 0.03, NOT_THYROID: 0.07}
DECOY_SHARE = 0.025
UNKNOWN = -1


class NoduleTraining(NoduleSettings):
    finder_epochs: PositiveInt = 24
    close_up_epochs: PositiveInt = 18


@dataclass(frozen=True, kw_only=True)
class Stage:
    views: int  # Of each frame in a batch. Two views must agree.
    altered_share: float  # Of views that are made to look like another scanner's.
    diagnosis_weight: float  # Against the finder's other losses.
    learning_rate: float
    trains_first_layers: bool  # They work on the largest maps, and so cost a third of a step.
    share: float  # Of the views and of the time.
    schedule: Callable[[float], float]


VARIED = Stage(
    views=2,
    altered_share=1,
    diagnosis_weight=1,
    learning_rate=1.2e-3,
    trains_first_layers=True,
    share=0.2,
    schedule=lambda progress: warm_then_cosine(0.6 * progress),
)
SETTLED = Stage(
    views=1,
    altered_share=0.3,
    diagnosis_weight=2,
    learning_rate=1e-3,
    trains_first_layers=False,
    share=0.8,
    schedule=warm_then_cosine,
)

View = Sequence[np.ndarray | np.generic]


def draw_batch(
    pick: Callable[[Generator], Example], view: Callable[..., View], size: int, stage: Stage, rng: Generator
) -> list[np.ndarray]:
    examples = [pick(rng) for _ in range(size // stage.views)]
    views = [view(each, rng.random() < stage.altered_share, rng) for each in examples for _ in range(stage.views)]
    return [np.stack(column) for column in zip(*views, strict=True)]


def _fit_in_stages(
    name: str,
    network: NoduleFinder | CropClassifier,
    pick: Callable[[Generator], Example],
    view: Callable[..., View],
    loss: Loss,
    views_in_all: int,
    run: Run,
) -> nn.Module:
    network.encoder.load_state_dict(grey_encoder_weights(run.initial_weights))
    size = 96 if best_device() == "cuda" else 24
    for label, stage, share_of_time in ((f"{name}-varied", VARIED, VARIED.share), (name, SETTLED, 1.0)):
        for layer in (network.encoder.conv_stem, network.encoder.bn1, network.encoder.blocks[:2]):
            layer.requires_grad_(stage.trains_first_layers)
        optimiser = partial(torch.optim.AdamW, lr=stage.learning_rate, weight_decay=0.05, fused=True)
        plan = Plan(steps=max(int(views_in_all * stage.share / size), 20), optimiser=optimiser, schedule=stage.schedule)
        draw = partial(draw_batch, pick, view, size, stage)
        fit(label, network, draw, partial(loss, stage), plan, run.share(share_of_time))
    return network


def pick_from(pools: Sequence[Sequence[Example]], shares: Sequence[float], rng: Generator) -> Example:
    """An empty pool stands for decoys."""
    pool = pools[rng.choice(len(pools), p=shares)]
    return pool[int(rng.integers(len(pool)))] if pool else Example(label=NOT_THYROID, scan=draw_decoy(rng))


def _diagnosis(example: Example) -> np.float32:
    return np.float32(CLASSES.index(example.label) if example.label in CLASSES else UNKNOWN)


def _diagnosis_loss(logits: Tensor, diagnoses: Tensor, stage: Stage) -> Tensor:
    """Neighbours in the batch are views of one frame."""
    targets = diagnoses.clamp(LABEL_SMOOTHING, 1 - LABEL_SMOOTHING)
    known = (diagnoses != UNKNOWN).float()
    by_frame = logits.view(-1, stage.views)
    disagreement = (by_frame - by_frame.mean(1, keepdim=True)).square().flatten()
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


def finder_view(settings: NoduleSettings, example: Example, altered: bool, rng: Generator) -> View:
    keep = example.box or _random_box(example.scan.shape, 0.4, rng)
    window = augment.window_around(keep, example.scan.shape, rng, tight=altered)
    # Some public frames of other organs were squeezed into squares, which the gate must not learn.
    stretch = 1.5 if not example.box or (altered and rng.random() < 0.1) else 1.1
    marked = _with_marks(example, rng) if altered else example.scan
    scan, mask = augment.warp([marked, example.target()], window, rng, stretch)
    size = settings.finder_size
    target = resize(pad_to(fit_inside(mask, size), size), size[0] / MAP_STRIDE, size[1] / MAP_STRIDE)
    return [
        network_input((augment.change_scanner if altered else augment.change_gamma)(scan, rng), size),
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
    stage: Stage,
    finder: nn.Module,
    scans: Tensor,
    target: Tensor,
    only_boxed: Tensor,
    diagnoses: Tensor,
    thyroid: Tensor,
) -> Tensor:
    maps, gate = (output.float() for output in finder(scans))
    malignant = (maps[:, 1] * target).sum((1, 2)) / target.sum((1, 2)).clamp(min=1e-3)
    return (
        (_outline_loss(maps[:, 0], target, only_boxed) * thyroid).mean()
        + stage.diagnosis_weight * _diagnosis_loss(malignant, diagnoses, stage)
        + 0.5 * cross_entropy(gate, thyroid)
    )


def fit_finder(examples: Sequence[Example], settings: NoduleTraining, run: Run) -> nn.Module:
    further = {label: pool for label in FURTHER_SHARES if (pool := [e for e in examples if e.label == label])}
    shares = [DECOY_SHARE, *(FURTHER_SHARES[label] for label in further)]
    pools = [[], *further.values(), [example for example in examples if example.label in CLASSES]]
    pick, view = partial(pick_from, pools, [*shares, 1 - sum(shares)]), partial(finder_view, settings)
    return _fit_in_stages(FINDER, NoduleFinder(), pick, view, _finder_loss, settings.finder_epochs * len(examples), run)


def crop_view(settings: NoduleSettings, example: Example, altered: bool, rng: Generator) -> View:
    assert example.box
    # The finder's box is never exact.
    error = rng.normal(0, 0.09, 4).clip(-0.3, 0.3) * ([example.box.width, example.box.height] * 2)
    found = Box(*(np.array(example.box) + error).round().astype(int).tolist())
    marked = _with_marks(example, rng) if altered else example.scan
    (crop,) = augment.warp([marked], crop_window(found, example.scan.shape, settings), rng)
    crop = (augment.change_scanner if altered else augment.change_gamma)(crop, rng)
    return [network_input(crop, settings.crop_size), _diagnosis(example)]


def crop_loss(stage: Stage, classifier: nn.Module, crops: Tensor, diagnoses: Tensor) -> Tensor:
    return _diagnosis_loss(classifier(crops).float(), diagnoses, stage)


def fit_close_up(examples: Sequence[Example], settings: NoduleTraining, run: Run) -> nn.Module:
    pool = [example for example in examples if example.label in CLASSES]
    pick, view = partial(pick_from, [pool], [1.0]), partial(crop_view, settings)
    return _fit_in_stages(CLOSE_UP, CropClassifier(), pick, view, crop_loss, settings.close_up_epochs * len(pool), run)
