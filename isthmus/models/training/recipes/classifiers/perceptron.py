"""The last stage of `capsule-bonobo`: a perceptron whose hyperparameters the Bonobo optimiser chooses."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim import AdamW

from isthmus.models.networks.capsule_fusion import perceptron
from isthmus.models.training.loop import Plan, fit
from isthmus.models.training.recipes.classifiers import bonobo
from isthmus.models.training.recipes.classifiers.lesson import class_loss
from isthmus.models.training.run import Run, report_nothing

BATCH, EPOCHS = 64, 10
FEWEST_STEPS, MOST_STEPS = 30, 400


@dataclass(frozen=True)
class Features:
    values: Tensor  # (pictures, features)
    labels: Tensor


@dataclass(frozen=True)
class Choice:
    hidden: int
    learning_rate: float
    weight_decay: float


LOWEST, HIGHEST = (8, 1e-4, 1e-3), (256, 3e-2, 10.0)


def _choice_at(point: np.ndarray) -> Choice:
    """Each axis of the unit cube spans one range, in equal ratios."""
    hidden, learning_rate, weight_decay = (np.array(LOWEST) * np.divide(HIGHEST, LOWEST) ** point).tolist()
    return Choice(round(hidden), learning_rate, weight_decay)


def _draw(features: Features, rng: Generator) -> list[np.ndarray]:
    chosen = rng.integers(len(features.labels), size=BATCH)
    return [features.values.numpy()[chosen], features.labels.numpy()[chosen]]


def fit_perceptron(features: Features, classes: int, choice: Choice, run: Run) -> nn.Module:
    """Takes a second or two, and is never cut short: candidates must be compared on equal terms."""
    steps = min(max(EPOCHS * len(features.labels) // BATCH, FEWEST_STEPS), MOST_STEPS)
    adam = partial(AdamW, lr=choice.learning_rate, weight_decay=choice.weight_decay, fused=True)
    # A checkpoint is taken up only for the same choice on the same features.
    name = hashlib.sha256(repr((choice, features.values.shape, features.values[::50].sum())).encode()).hexdigest()[:16]
    torch.manual_seed(run.seed)
    network, plan = perceptron(classes, choice.hidden), Plan(steps=steps, optimiser=adam, average_weights=False)
    quiet = replace(run, deadline=math.inf, report=report_nothing)
    return fit(f"perceptron-{name}", network, partial(_draw, features), class_loss, plan, quiet)


def _error(network: nn.Module, features: Features) -> float:
    """One less the mean accuracy per class. A little of the loss settles ties, which few cases make common."""
    with torch.inference_mode():
        logits, labels = network(features.values), features.labels
    wrong = (logits.argmax(1) != labels).float()
    by_class = [wrong[labels == label].mean().item() for label in labels.unique()]
    return float(np.mean(by_class)) + 1e-3 * math.tanh(cross_entropy(logits, labels).item())


def tune(learning: Features, tuning: Features, classes: int, population: int, generations: int, run: Run) -> Choice:
    @cache
    def error_of(choice: Choice) -> float:
        return _error(fit_perceptron(learning, classes, choice, run), tuning)

    trials = population * (generations + 1)
    alphas = bonobo.search(
        lambda at: error_of(_choice_at(at)), len(LOWEST), population, np.random.default_rng(run.seed)
    )
    for done, (alpha, error) in enumerate(islice(alphas, trials), start=1):
        best = _choice_at(alpha)
        run.report("bonobo", done / trials, error)
        if not run.seconds_left:
            break
    return best
