"""What the three recipes share: settings, examples, the training of one classifier, and the draft around it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import torch
from numpy.random import Generator
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from isthmus.models.bundle import NetworkSpec
from isthmus.models.results import NODULE_TASK
from isthmus.models.tasks.classifier.opinion import GLAND_PATTERN, SUBTYPE
from isthmus.models.tasks.classifier.preprocessing import CLASSIFIER, View, classifier_input
from isthmus.models.tasks.nodule.finding import FINDER
from isthmus.models.training.dataset import Dataset
from isthmus.models.training.loop import Plan, fit
from isthmus.models.training.recipe import Draft, TrainedNetwork
from isthmus.models.training.recipes.classifiers.examples import (
    Example,
    finder_bundle,
    read_examples,
    shipped_finder,
)
from isthmus.models.training.recipes.classifiers.question import Question, question_of
from isthmus.models.training.recipes.nodule import recipe as nodule
from isthmus.models.training.recipes.nodule.examples import FURTHER_LABELS
from isthmus.models.training.recipes.nodule.marks import require_thyroid_scans
from isthmus.models.training.run import Run, RunError

_RESEARCH = "For research use; not a cleared medical device."
INTENDED_USES = {
    NODULE_TASK: nodule.INTENDED_USE,
    GLAND_PATTERN: f"A second opinion on the pattern of an adult's thyroid in grey-scale ultrasound. {_RESEARCH}",
    SUBTYPE: "Which subtype an adult's thyroid nodule in a grey-scale ultrasound frame would be, if it is a carcinoma. "
    f"It says nothing of whether it is one. {_RESEARCH}",
}

Augment = Callable[[np.ndarray, Generator], np.ndarray]


class Settings(BaseModel):
    """What `--set` may change. Each recipe's subclass has its paper's values."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    task: Literal["gland_pattern", "subtype"] | None = None  # For classes other than benign and malignant.
    size: int = Field(224, ge=32, le=1024)
    width: float = Field(1, gt=0, le=4)
    epochs: int = Field(100, ge=1)
    batch: int = Field(32, ge=2)
    learning_rate: float = Field(1e-4, gt=0, le=1)

    def steps_for(self, examples: int) -> int:
        return math.ceil(self.epochs * examples / self.batch)

    def require_full_width(self, run: Run) -> None:
        if self.width != 1 and run.initial_weights != "random":
            raise RunError("ImageNet weights fit only a width of 1. Leave the width alone, or add --random-weights.")


def class_loss(network: nn.Module, inputs: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(network(inputs).float(), labels)


def _draw(examples: Sequence[Example], augment: Augment, view: View, batch: int, rng: Generator) -> list[np.ndarray]:
    chosen = [examples[index] for index in rng.integers(len(examples), size=batch).tolist()]
    inputs = [classifier_input(augment(example.picture, rng), view) for example in chosen]
    return [np.stack(inputs), np.array([example.label for example in chosen])]


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """One recipe's settings, met with one data set."""

    dataset: Dataset
    question: Question
    settings: Settings
    view: View
    run: Run

    @property
    def dimensions(self) -> dict[str, int | float]:
        """The options that every classifier's architecture takes."""
        return {"classes": len(self.question.classes), "size": self.settings.size, "width": self.settings.width}

    def read_examples(self) -> list[Example]:
        cases = [case for case in self.dataset.split("train") if case.label in self.question.classes]
        if not self.dataset.about.simulated:
            require_thyroid_scans(cases, shipped_finder())
        return read_examples(cases, self.question.classes, self.view, self.question.task != GLAND_PATTERN, self.run)

    def fit(
        self, name: str, network: nn.Module, examples: Sequence[Example], augment: Augment, plan: Plan, run: Run
    ) -> nn.Module:
        draw = partial(_draw, examples, augment, self.view, self.settings.batch)
        return fit(name, network, draw, class_loss, plan, run)

    def trained(self, network: nn.Module, architecture: str, **options: int) -> TrainedNetwork:
        spec = NetworkSpec(architecture=architecture, options={**self.dimensions, **options})
        return TrainedNetwork(module=network, spec=spec, input_shapes=[(1, self.view.size, self.view.size)])

    def draft(self, networks: Mapping[str, TrainedNetwork], members: Mapping[str, str]) -> Draft:
        """The shipped finder goes along: it refuses other pictures and finds the nodules, and has no vote."""
        finder, task = finder_bundle(), self.question.task
        # A simulated model is for drawn frames, in which a finder for real scans may rightly see no thyroid.
        gate = {"thyroid_from": 0.0, "first_nodule_from": 0.0} if self.dataset.about.simulated else {}
        return Draft(
            task=task,
            classes=self.question.classes,
            further_labels=FURTHER_LABELS if task == NODULE_TASK else (),
            positive_class="malignant" if task == NODULE_TASK else None,
            networks=networks,
            borrowed={FINDER: finder},
            members=members,
            preprocessing={**finder.manifest.preprocessing, **gate, CLASSIFIER: self.view.model_dump()},
            intended_use=INTENDED_USES[task],
            limits=self._limits(),
        )

    def _limits(self) -> list[str]:
        finder = finder_bundle()
        limits = list(nodule.LIMITS)
        if self.question.task != NODULE_TASK:
            limits = [
                nodule.LIMITS[0],
                f"It must choose among {', '.join(self.question.classes)}, and cannot tell when none of them applies.",
            ]
        if self.run.initial_weights == "random":
            limits.append("It started from random weights, where the published method starts from ImageNet's.")
        seen = finder.seen()
        if shared := sum(case.fingerprint in seen for case in self.dataset.cases):
            limits.append(
                f"It carries the finder of {finder.manifest.version}, which {shared} of this data set's frames helped "
                "to train. On those, nodules are found more surely than on new frames."
            )
        return limits


def plan_lesson(
    dataset: Dataset, run: Run, settings: Settings, own_task: str, *, close_up: bool = False, enhanced: bool = False
) -> Lesson:
    """`close_up` is for a method that looks at the nodule alone. Malignancy is given per nodule, so there all do."""
    question = question_of(dataset, settings.task or own_task)
    if settings.task and question.task == NODULE_TASK:
        raise RunError("The labels benign and malignant always train the task nodule. Leave out the setting task.")
    on_nodule = question.task == NODULE_TASK or (close_up and question.task != GLAND_PATTERN)
    view = View(subject="nodule" if on_nodule else "scan", size=settings.size, enhanced=enhanced)
    torch.manual_seed(run.seed)
    return Lesson(dataset=dataset, question=question, settings=settings, view=view, run=run)
