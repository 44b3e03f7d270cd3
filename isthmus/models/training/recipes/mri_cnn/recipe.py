"""Trains the two-branch network as its paper does: weighted squared error, Adam at a constant rate, 100 epochs."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn

from isthmus.models.bundle import NetworkSpec
from isthmus.models.inputs.mri.diffusion import same_b_value
from isthmus.models.inputs.mri.grid import Plane
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.networks.mri import TwoBranchNetwork
from isthmus.models.tasks.answering import RefusalError
from isthmus.models.tasks.mri_malignancy import MRI_TASK, NETWORK, MriSettings, NetworkInputs, prepare
from isthmus.models.training.dataset import Case, Dataset, DatasetError
from isthmus.models.training.evaluation import label_indices
from isthmus.models.training.loop import Plan, fit
from isthmus.models.training.recipe import Draft, TrainedNetwork
from isthmus.models.training.recipes.mri_cnn.cases import read_case
from isthmus.models.training.run import Run

INTENDED_USE = (
    "A second opinion on a thyroid nodule of an adult that a physician has marked in T2-weighted and diffusion MRI. "
    "For research use; not a cleared medical device."
)
LIMITS = [
    "ADC differs between scanners and protocols. The evidence holds for those of the training data alone.",
    "The series are aligned by their coordinates. Swallowing, movement and diffusion distortion are not corrected.",
    "The opinion depends on how the nodule is marked.",
]
Side = Annotated[int, Field(ge=10, le=128)]


class Settings(BaseModel):
    """The paper gives the box and the epochs. It states neither a batch size nor a learning rate."""

    slices: Side = 20
    side: Side = 48
    epochs: int = Field(100, ge=1)
    batch_size: int = Field(8, ge=1)
    learning_rate: float = Field(1e-3, gt=0)


@lru_cache(maxsize=1)
def _memory(folds_folder: Path) -> dict[object, object]:
    """What one run has read so far. Leave-one-out would otherwise decode every exam once for each patient."""
    return {}


def _protocol(case: Case, run: Run) -> tuple[list[int], Plane, bool]:
    memory: dict = _memory(run.checkpoints.parent)
    if case.line not in memory:
        with case.blamed_for(UnreadableError, RefusalError):
            selection, _ = read_case(case)
            if not selection.dwi:
                raise UnreadableError(selection.why_no_dwi)
        memory[case.line] = selection.dwi.b_values, selection.dwi.grid.plane, selection.t2 is not None
    return memory[case.line]


def _inputs(case: Case, settings: MriSettings, run: Run) -> NetworkInputs:
    memory: dict = _memory(run.checkpoints.parent)
    if (key := (case.line, settings.model_dump_json())) not in memory:
        with case.blamed_for(UnreadableError, RefusalError):
            memory[key] = prepare(*read_case(case), settings)
    return memory[key]


def _preprocessing(cases: Sequence[Case], chosen: Settings, run: Run) -> MriSettings:
    b_values, planes, has_t2 = zip(*(_protocol(case, run) for case in cases), strict=True)
    shared = [b for b in b_values[0] if all(any(same_b_value(b, own) for own in each) for each in b_values)]
    if len(shared) < 2:
        raise DatasetError("The training cases share fewer than two b-values. Train on one protocol at a time.")
    [(plane, _)] = Counter(planes).most_common(1)
    box = chosen.slices, chosen.side, chosen.side
    return MriSettings(b_values=shared, plane=plane, t2_series=any(has_t2), box=box)


def weighted_squared_error(network: nn.Module, t2: Tensor, adc: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """With two classes, the paper's mean of w·(y − label)²."""
    boxes = (each.contiguous(memory_format=torch.channels_last_3d) for each in (t2, adc))
    return (weights * (network(*boxes).float().softmax(dim=1) - targets).square().mean(dim=1)).mean()


def train(dataset: Dataset, run: Run) -> Draft:
    chosen, cases = run.settings_as(Settings), dataset.split("train")
    settings, classes = _preprocessing(cases, chosen, run), sorted({case.label for case in cases})
    examples = []
    for case in cases:
        examples.append(_inputs(case, settings, run))
        run.report("read", len(examples) / len(cases), None)
    labels = label_indices(cases, classes)
    targets = np.eye(len(classes), dtype=np.float32)[labels]
    # Each class weighs the same in all, so the smaller one counts for more. The paper has this the other way round.
    weights = (len(labels) / len(classes) / np.bincount(labels))[labels].astype(np.float32)

    def draw(rng: np.random.Generator) -> list[np.ndarray]:
        batch = rng.permutation(len(cases))[: chosen.batch_size]
        return [*map(np.stack, zip(*(examples[each] for each in batch), strict=True)), targets[batch], weights[batch]]

    torch.manual_seed(run.seed)
    options: dict = {"adc_channels": len(settings.b_values) - 1, "box": list(settings.box), "classes": len(classes)}
    plan = Plan(
        steps=chosen.epochs * math.ceil(len(cases) / chosen.batch_size),
        optimiser=lambda parameters: torch.optim.Adam(parameters, chosen.learning_rate),
        schedule=lambda progress: 1.0,
        average_weights=False,
    )
    network = fit(NETWORK, TwoBranchNetwork(**options), draw, weighted_squared_error, plan, run)
    spec = NetworkSpec(architecture="mri-two-branch", options=options)
    return Draft(
        task=MRI_TASK,
        classes=classes,
        positive_class="malignant" if len(classes) == 2 and "malignant" in classes else None,
        networks={NETWORK: TrainedNetwork(module=network, spec=spec, input_shapes=[x.shape for x in examples[0]])},
        members={NETWORK: "Joins the nodule's T2 texture and its ADC maps"},
        preprocessing=settings.model_dump(mode="json"),
        intended_use=INTENDED_USE,
        limits=[*LIMITS, f"It needs the b-values {', '.join(map(str, settings.b_values))} s/mm²."],
    )
