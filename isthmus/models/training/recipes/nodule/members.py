"""The schedules by which the two members are trained."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import nn

from isthmus.models.networks.close_up import CloseUp
from isthmus.models.networks.finder import NoduleFinder
from isthmus.models.runtime import best_device
from isthmus.models.tasks.nodule.finding import CLOSE_UP, FINDER
from isthmus.models.tasks.nodule.preprocessing import NoduleSettings
from isthmus.models.training.loop import DrawBatch, Plan, fit, warm_then_cosine
from isthmus.models.training.recipes.nodule.decoys import draw_decoy
from isthmus.models.training.recipes.nodule.examples import CLASSES, NO_NODULE, NOT_THYROID, UNDIAGNOSED, Example
from isthmus.models.training.recipes.nodule.losses import close_up_loss, finder_loss
from isthmus.models.training.recipes.nodule.views import View, close_up_view, finder_view
from isthmus.models.training.run import Run

# The shares of a batch; diagnosed frames fill the rest.
DECOYS = "decoys"
FINDER_SHARES = {DECOYS: 0.02, UNDIAGNOSED: 0.13, NO_NODULE: 0.04, NOT_THYROID: 0.05}
CLOSE_UP_SHARES = {UNDIAGNOSED: 0.1}
CLOSE_UP_ALTERED_SHARE = 0.5
FROZEN_BLOCKS = 2
FEWEST_STEPS = 20

Pick = Callable[[Generator], Example]


class NoduleTraining(NoduleSettings):
    finder_epochs: PositiveInt = 24
    close_up_epochs: PositiveInt = 8


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    share: float  # Of the finder's views and of its time.
    views: int  # Of each frame in a batch. Two views must agree.
    altered_share: float  # Of views that are made to look like another scanner's.
    learning_rate: float
    schedule: Callable[[float], float] = warm_then_cosine
    diagnosis_weight: float = 2  # Against the finder's other losses.
    trains_first_layers: bool = False  # They work on the largest maps, and so cost a third of a step.
    splices: bool = False


FINDER_STAGES = (
    Stage(
        name=f"{FINDER}-varied",
        share=0.15,
        views=2,
        altered_share=1,
        learning_rate=1.2e-3,
        schedule=lambda progress: warm_then_cosine(0.6 * progress),
        diagnosis_weight=1,
        trains_first_layers=True,
    ),
    Stage(name=f"{FINDER}-settled", share=0.57, views=1, altered_share=0.3, learning_rate=1e-3),
    Stage(
        name=FINDER,
        share=0.28,
        views=2,
        altered_share=0.6,
        learning_rate=8e-4,
        schedule=lambda progress: warm_then_cosine(0.44 * progress),
        splices=True,
    ),
)


def batch_size() -> int:
    return 96 if best_device() == "cuda" else 24


def batches(pick: Pick, view: Callable[..., View], *, altered_share: float, views: int = 1) -> DrawBatch:
    return partial(_draw_batch, pick, view, batch_size() // views, views, altered_share)


def _draw_batch(
    pick: Pick, view: Callable[..., View], frames: int, views: int, altered_share: float, rng: Generator
) -> list[np.ndarray]:
    examples = [pick(rng) for _ in range(frames)]
    shown = [view(each, rng.random() < altered_share, rng) for each in examples for _ in range(views)]
    return [np.stack(column) for column in zip(*shown, strict=True)]


def _diagnosed(examples: Sequence[Example]) -> list[Example]:
    return [each for each in examples if each.label in CLASSES]


def picker(examples: Sequence[Example], further_shares: dict[str, float]) -> Pick:
    pools = {label: [each for each in examples if each.label == label] for label in further_shares}
    shares = {label: share for label, share in further_shares.items() if pools[label] or label == DECOYS}
    return partial(
        _pick, [*(pools[label] for label in shares), _diagnosed(examples)], [*shares.values(), 1 - sum(shares.values())]
    )


def _pick(pools: Sequence[Sequence[Example]], shares: Sequence[float], rng: Generator) -> Example:
    """An empty pool stands for decoys."""
    pool = pools[rng.choice(len(pools), p=shares)]
    return pool[int(rng.integers(len(pool)))] if pool else Example(label=NOT_THYROID, scan=draw_decoy(rng))


def _steps(views: float) -> int:
    return max(int(views / batch_size()), FEWEST_STEPS)


def fit_finder(finder: NoduleFinder, examples: Sequence[Example], settings: NoduleTraining, run: Run) -> None:
    """Ends halfway between the last two stages' weights, which at both hospitals beat the last one's alone."""
    pick = picker(examples, FINDER_SHARES)
    for index, stage in enumerate(FINDER_STAGES):
        before = deepcopy(finder.state_dict())
        for layer in (finder.encoder.conv_stem, finder.encoder.bn1, finder.encoder.blocks[:FROZEN_BLOCKS]):
            layer.requires_grad_(stage.trains_first_layers)
        view = partial(finder_view, settings, _diagnosed(examples) if stage.splices else [])
        draw = batches(pick, view, altered_share=stage.altered_share, views=stage.views)
        plan = Plan(
            steps=_steps(settings.finder_epochs * len(examples) * stage.share),
            optimiser=partial(torch.optim.AdamW, lr=stage.learning_rate, weight_decay=0.05, fused=True),
            schedule=stage.schedule,
        )
        own_time = run.share(stage.share / sum(each.share for each in FINDER_STAGES[index:]))
        fit(stage.name, finder, draw, partial(finder_loss, stage.views, stage.diagnosis_weight), plan, own_time)
    finder.load_state_dict({name: (tensor + before[name]) / 2 for name, tensor in finder.state_dict().items()})


def _layerwise_optimiser(close_up: CloseUp, _: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
    """The new heads learn quickly. The pretrained blocks learn slowly, and the earlier ones slower still."""
    blocks = reversed(close_up.encoder.blocks[FROZEN_BLOCKS:])
    rates = {block: 8e-5 * 0.85**depth for depth, block in enumerate(blocks)}
    rates |= {close_up.encoder.norm: 8e-5, close_up.malignant: 5e-4, close_up.patch_norm: 1e-3, close_up.nodule: 1e-3}
    groups = [{"params": layer.parameters(), "lr": rate} for layer, rate in rates.items()]
    return torch.optim.AdamW(groups, weight_decay=0.05, fused=True)


def fit_close_up(close_up: CloseUp, examples: Sequence[Example], settings: NoduleTraining, run: Run) -> None:
    optimiser: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]
    if run.initial_weights == "random":  # Nothing is worth keeping.
        optimiser = partial(torch.optim.AdamW, lr=5e-4, weight_decay=0.05, fused=True)
    else:
        optimiser = partial(_layerwise_optimiser, close_up)
        close_up.encoder.requires_grad_(False)
        for layer in (close_up.encoder.blocks[FROZEN_BLOCKS:], close_up.encoder.norm):
            layer.requires_grad_(True)
    pick, view = picker(examples, CLOSE_UP_SHARES), partial(close_up_view, settings)
    plan = Plan(steps=_steps(settings.close_up_epochs * len(_diagnosed(examples))), optimiser=optimiser)
    fit(CLOSE_UP, close_up, batches(pick, view, altered_share=CLOSE_UP_ALTERED_SHARE), close_up_loss, plan, run)
