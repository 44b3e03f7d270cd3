"""Teaches a trained model a site's labels.

Only what judges a nodule learns. The gate and the outlines keep the parent's weights, since a site's cases hold
none of the other organs and empty glands that taught them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self, cast

import numpy as np
import torch
from numpy.random import Generator
from pydantic import BaseModel, NonNegativeInt, PositiveFloat
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from torch import Tensor, nn
from torch.nn.functional import interpolate

from isthmus.models.bundle import Bundle
from isthmus.models.networks.catalogue import load_network
from isthmus.models.networks.close_up import CloseUp
from isthmus.models.networks.finder import NoduleFinder
from isthmus.models.tasks.nodule.finding import CLOSE_UP, FINDER
from isthmus.models.tasks.nodule.preprocessing import NoduleSettings
from isthmus.models.training.loop import Plan, fit, learn_once
from isthmus.models.training.recipes.nodule import members
from isthmus.models.training.recipes.nodule.examples import CLASSES, Example
from isthmus.models.training.recipes.nodule.losses import close_up_loss
from isthmus.models.training.recipes.nodule.views import View, close_up_view, finder_view
from isthmus.models.training.run import Run

BATCH = 24
ALTERED_SHARE = 0.3
VIEWS_FOR_HEADS = 900  # Or one of each frame, where there are more.
MOST_VIEWS_OF_A_FRAME = 3
HEAD_SHARE_OF_TIME = 0.25
TUNING_SHARE_OF_TIME = 0.6  # Of what is left then. Its gain is small, and a busy server needs the rest to finish.
PENALTIES = (1e4, 1e3, 1e2, 1e1)
UNPENALISED = 100  # A column so much larger needs so small a weight that no penalty holds it back.

Features = Callable[[Sequence[Example], Generator], Tensor]


class NoduleTuning(BaseModel):
    epochs: NonNegativeInt = 12  # With none, only the members' last layers learn.
    learning_rate: PositiveFloat = 1e-4


def _views(view: Callable[..., View], examples: Sequence[Example], rng: Generator) -> list[Tensor]:
    views = [view(each, False, rng) for each in examples]
    return [torch.from_numpy(np.stack(column)) for column in zip(*views, strict=True)]


def _finder_features(
    finder: NoduleFinder, settings: NoduleSettings, examples: Sequence[Example], rng: Generator
) -> Tensor:
    """What the last layer sees, averaged over the nodule as its vote is."""
    scans, targets, *_ = _views(partial(finder_view, settings, []), examples, rng)
    target = targets[:, 0]
    _, _, at_16, at_32 = finder.encoder(scans)
    maps = interpolate(finder.malignant[:-1](finder.to_16(at_32, at_16)), scale_factor=4.0, mode="bilinear")
    return torch.einsum("bcyx,byx->bc", maps, target) / target.sum((1, 2)).clamp(min=1e-3)[:, None]


def _crop_features(close_up: CloseUp, settings: NoduleSettings, examples: Sequence[Example], rng: Generator) -> Tensor:
    crops, *_ = _views(partial(close_up_view, settings), examples, rng)
    return close_up.features(crops)[0]


@torch.no_grad()
def _refit_last_layer(
    stage: str, layer: nn.Module, features_of: Features, examples: Sequence[Example], folds: np.ndarray, run: Run
) -> nn.Module:
    """Logistic regression on frozen features.

    The parent's own logit may take any weight, a negative one too. The further weights are held near zero, as firmly
    as cross-validation advises, so few cases change little and many change much.
    """
    rng, rows = np.random.default_rng(run.seed), []
    labels = np.array([CLASSES.index(each.label) for each in examples])
    rounds = min(max(VIEWS_FOR_HEADS // len(examples), 1), MOST_VIEWS_OF_A_FRAME)
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(rounds)])
    for start in range(0, len(order), BATCH):
        rows.append(features_of([examples[index] for index in order[start : start + BATCH].tolist()], rng).numpy())
        run.report(stage, start / len(order), None)
        so_far = order[: start + BATCH]
        if not run.seconds_left and all(len(set(folds[so_far][labels[so_far] == each])) > 1 for each in (0, 1)):
            break
    features = np.concatenate(rows).astype(np.float64)
    labels, split = labels[so_far], PredefinedSplit(folds[so_far])

    weight, bias = cast(Tensor, layer.weight), cast(Tensor, layer.bias)
    old, centre = weight.flatten().numpy().astype(np.float64), features.mean(axis=0)
    features -= centre
    spread = features.std() + 1e-9
    old *= UNPENALISED / ((features @ old).std() + 1e-9)
    columns = np.column_stack([features @ old, features / spread])
    best = min(
        (LogisticRegression(alpha=each, solver="newton-cholesky") for each in PENALTIES),
        key=lambda model: log_loss(labels, cross_val_predict(model, columns, labels, cv=split, method="predict_proba")),
    ).fit(columns, labels)
    new = best.coef_[0, 0] * old + best.coef_[0, 1:] / spread
    weight.copy_(torch.from_numpy(new).view_as(weight))
    bias.fill_(best.intercept_[0] - centre @ new)
    return layer


class _AsServed(nn.Module):
    """Learns without dropping blocks at random, which the refitted layer would amplify."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(crops)


def _tune_close_up(
    close_up: CloseUp, examples: Sequence[Example], settings: NoduleSettings, tuning: NoduleTuning, run: Run
) -> None:
    close_up.requires_grad_(False)
    for layer in (close_up.encoder.blocks[-1], close_up.encoder.norm, close_up.malignant):
        layer.requires_grad_(True)
    optimiser = partial(torch.optim.AdamW, lr=tuning.learning_rate, weight_decay=0.0, fused=True)
    plan = Plan(steps=max(tuning.epochs * len(examples) // members.batch_size(), 1), optimiser=optimiser)
    draw = members.batches(members.picker(examples, {}), partial(close_up_view, settings), altered_share=ALTERED_SHARE)
    fit(CLOSE_UP, _AsServed(close_up), draw, close_up_loss, plan, run)


def tune(
    parent: Bundle, examples: Sequence[Example], folds: Sequence[int], tuning: NoduleTuning, run: Run
) -> tuple[nn.Module, nn.Module]:
    """The finder and the close-up. `folds` has a number for each example, the same for all of a patient's."""
    settings = NoduleSettings.model_validate(parent.manifest.preprocessing)

    def load(name: str) -> nn.Module:
        return load_network(parent.manifest.networks[name], parent.folder / f"{name}.safetensors")

    finder, close_up = cast(NoduleFinder, load(FINDER)), cast(CloseUp, load(CLOSE_UP))
    for name, layer, features_of in (
        (FINDER, finder.malignant[-1], partial(_finder_features, finder, settings)),
        (CLOSE_UP, close_up.malignant, partial(_crop_features, close_up, settings)),
    ):
        stage, share = f"{name}-head", run.share(HEAD_SHARE_OF_TIME)
        learn_once(
            stage, layer, partial(_refit_last_layer, stage, layer, features_of, examples, np.array(folds), share), run
        )
    if tuning.epochs:
        _tune_close_up(close_up, examples, settings, tuning, run.share(TUNING_SHARE_OF_TIME))
    return finder, close_up
