"""The recipe `capsule-bonobo`: SegNet, then CapsuleNet and EfficientNet-B2 features, then a tuned perceptron."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim import Adam
from torch.optim.swa_utils import update_bn

from isthmus.models.networks.capsule_fusion import EFFICIENTNET, CapsuleFusion
from isthmus.models.networks.capsules import margin_loss
from isthmus.models.networks.pretrained import load_pretrained
from isthmus.models.networks.vgg import as_imagenet
from isthmus.models.runtime import best_device
from isthmus.models.tasks.classifier.opinion import GLAND_PATTERN, SUBTYPE
from isthmus.models.tasks.classifier.preprocessing import View, classifier_input
from isthmus.models.training.dataset import Dataset, DatasetError
from isthmus.models.training.loop import Loss, Plan, fit
from isthmus.models.training.recipe import Draft
from isthmus.models.training.recipes.classifiers.augmentation import one_warp
from isthmus.models.training.recipes.classifiers.examples import Example
from isthmus.models.training.recipes.classifiers.lesson import Settings, plan_lesson
from isthmus.models.training.recipes.classifiers.perceptron import Features, fit_perceptron, tune
from isthmus.models.training.run import Run, RunError
from isthmus.models.training.splits import assign_folds

FUSION = "capsule-fusion"
TUNING_ONE_IN = 5
CHUNK = 32
# Each stage's share of the time that is left when it starts.
SEGNET_SHARE, SEGMENTING_SHARE, CAPSULE_SHARE, BONOBO_SHARE = 0.35, 0.55, 0.55, 0.8


class CapsuleSettings(Settings):
    size: int = Field(256, ge=32, le=1024)
    epochs: int = Field(30, ge=1)
    batch: int = Field(16, ge=2)
    learning_rate: float = Field(1e-3, gt=0, le=1)
    population: int = Field(10, ge=3)
    generations: int = Field(10, ge=0)


def _hold_back(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Some training patients teach no extractor, so that the optimiser judges features of unseen cases."""
    folds = assign_folds([example.case for example in examples], TUNING_ONE_IN)
    learning = [example for example, fold in zip(examples, folds, strict=True) if fold]
    if {example.label for example in learning} != {example.label for example in examples}:
        raise DatasetError("This recipe needs at least two patients of each class in the train split.")
    return learning, [example for example, fold in zip(examples, folds, strict=True) if not fold]


def _augmented(examples: Sequence[Example], rng: Generator) -> list[Example]:
    """Half as many pictures again, each going to the class that has the fewest."""
    by_label = defaultdict(list)
    for example in examples:
        by_label[example.label].append(example)
    counts, added = Counter(example.label for example in examples), []
    for _ in range(len(examples) // 2):
        label = min(counts, key=counts.__getitem__)
        counts[label] += 1
        original = by_label[label][rng.integers(len(by_label[label]))]
        picture, mask = one_warp((original.picture, original.mask), rng)
        added.append(replace(original, picture=picture, mask=mask))
    return [*examples, *added]


def _evenly_shuffled(groups: np.ndarray, rng: Generator) -> np.ndarray:
    """An order that starts with one of each group, and that can be cut anywhere without favouring any."""
    places = np.zeros(len(groups))
    for group in np.unique(groups):
        members = groups == group
        places[members] = rng.permutation(members.sum()) / members.sum()
    return places.argsort(kind="stable")


def _inputs(examples: Sequence[Example], view: View) -> Tensor:
    return torch.from_numpy(np.stack([classifier_input(example.picture, view) for example in examples]))


def _draw(inputs: Tensor, targets: Tensor, batch: int, rng: Generator) -> list[np.ndarray]:
    chosen = rng.integers(len(inputs), size=batch)
    return [inputs.numpy()[chosen], targets.numpy()[chosen]]


def _segmentation_loss(segnet: nn.Module, pictures: Tensor, masks: Tensor) -> Tensor:
    """As in SegNet, the rarer class of pixel weighs more."""
    counts = masks.flatten().bincount(minlength=2).clamp(min=1)
    return cross_entropy(segnet(pictures).float(), masks.long(), weight=counts.sum() / counts)


def _capsule_loss(capsules: nn.Module, segmented: Tensor, labels: Tensor) -> Tensor:
    return margin_loss(capsules(segmented), labels)


def _fit_stage(
    name: str, network: nn.Module, inputs: Tensor, targets: Tensor, loss: Loss, settings: Settings, run: Run
) -> None:
    adam = partial(Adam, lr=settings.learning_rate, fused=True)
    plan = Plan(steps=settings.steps_for(len(inputs)), optimiser=adam, average_weights=False)
    fit(name, network, partial(_draw, inputs, targets, settings.batch), loss, plan, run)


def _apply(network: nn.Module, step: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    device = best_device()
    network.to(device).eval()
    with torch.no_grad():
        return torch.cat([step(chunk.to(device)).cpu() for chunk in inputs.split(CHUNK)])


def _segment_and_extract(fusion: CapsuleFusion, inputs: Tensor, run: Run) -> tuple[Tensor, Tensor]:
    """The segmented pictures and their EfficientNet features, for as many of the first as there is time for."""
    segmented: list[Tensor] = []
    features: list[Tensor] = []
    for chunk in inputs.split(CHUNK):
        segmented.append(_apply(fusion, fusion.segment, chunk))
        if run.initial_weights == "random" and not features:  # Or else its features would fade to nothing.
            update_bn([as_imagenet(segmented[0])], fusion.efficientnet, torch.device(best_device()))
        features.append(_apply(fusion, fusion.efficientnet_features, segmented[-1]))
        run.report("extract", min(len(features) * CHUNK / len(inputs), 1), None)
        if not run.seconds_left:
            break
    return torch.cat(segmented), torch.cat(features)


def _fuse(fusion: CapsuleFusion, *extracted: Tensor) -> Tensor:
    """Scaled so that each extractor weighs the same, however many features it has."""
    fusion.centre = torch.cat([each.mean(0) for each in extracted])
    # The floor keeps a feature that hardly varies from being blown up.
    fusion.spread = torch.cat([each.std(0) + each.std(0).mean() / 10 + 1e-6 for each in extracted])
    fusion.emphasis = torch.cat([torch.full_like(each[0], 4 / each.shape[1] ** 0.5) for each in extracted])
    return fusion.standardise(torch.cat(extracted, dim=1))


def train(dataset: Dataset, run: Run) -> Draft:
    settings = run.settings_as(CapsuleSettings)
    if settings.task == GLAND_PATTERN:
        raise RunError("This recipe looks at a segmented nodule, so it cannot learn a gland's pattern. Use cnn-vgg.")
    lesson = plan_lesson(dataset, run, settings, SUBTYPE, enhanced=True)
    classes, rng = len(lesson.question.classes), np.random.default_rng(run.seed)
    fusion = CapsuleFusion(classes, settings.size, settings.width)
    load_pretrained(fusion.efficientnet, EFFICIENTNET, run.initial_weights)

    learning, tuning = _hold_back(lesson.read_examples())
    examples = [*tuning, *_augmented(learning, rng)]
    groups = np.array([2 * example.label + (index < len(tuning)) for index, example in enumerate(examples)])
    order = _evenly_shuffled(groups, rng)
    examples, teaches = [examples[index] for index in order], torch.from_numpy(order >= len(tuning))
    inputs, labels = _inputs(examples, lesson.view), torch.tensor([example.label for example in examples])

    masks = torch.from_numpy(np.stack([example.mask for example in examples]) // 128)
    share = run.share(SEGNET_SHARE)
    _fit_stage("segnet", fusion.segnet, inputs[teaches], masks[teaches], _segmentation_loss, settings, share)
    segmented, from_efficientnet = _segment_and_extract(fusion, inputs, run.share(SEGMENTING_SHARE))
    teaches, labels = teaches[: len(segmented)], labels[: len(segmented)]
    share = run.share(CAPSULE_SHARE)
    _fit_stage("capsules", fusion.capsules, segmented[teaches], labels[teaches], _capsule_loss, settings, share)
    from_capsules = _apply(fusion, fusion.capsule_features, segmented)

    fused = _fuse(fusion.cpu(), from_capsules, from_efficientnet)
    taught, held_back = (Features(fused[side], labels[side]) for side in (teaches, ~teaches))
    choice = tune(taught, held_back, classes, settings.population, settings.generations, run.share(BONOBO_SHARE))
    fusion.perceptron = fit_perceptron(Features(fused, labels), classes, choice, run)
    return lesson.draft(
        {FUSION: lesson.trained(fusion.eval(), FUSION, hidden=choice.hidden)},
        {FUSION: "A perceptron on CapsuleNet's and EfficientNet-B2's features of the segmented nodule"},
    )
