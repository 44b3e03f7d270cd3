"""The recipes by name. Listing them needs no torch."""

import time
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

NEEDS_TORCH = (
    'Training needs torch, which is not installed. Install Isthmus with the extra "train" '
    '(pip install "isthmus-cds[train]", or `make setup` in a checkout).'
)


def can_train() -> bool:
    return all(map(find_spec, ("torch", "timm", "onnx")))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    summary: str
    module: str  # Has `train(dataset: Dataset, run: Run) -> Draft`.
    kind: str = "ultrasound"  # Of the input that it learns from.
    folds: int | Literal["leave_one_out"] = 1
    least_seconds_per_fold: float = 60  # A time budget that leaves less gets fewer folds.
    seconds_per_case: float = 0.03  # What scoring a held-out case takes from a time budget.
    pretrained: str | None = None  # The network that starts from `Run.initial_weights`, if one does.
    fine_tunes: bool = False  # Can start from `Run.parent`.
    settable: bool = False  # Reads `Run.settings`.

    def new_version(self) -> str:
        return f"{self.name}-{time.strftime('%Y%m%d-%H%M%S')}"


RECIPES = {
    recipe.name: recipe
    for recipe in [
        Recipe(
            name="nodule",
            summary="Finds and outlines nodules in ultrasound, and judges each as benign or malignant",
            module="isthmus.models.training.recipes.nodule.recipe",
            pretrained="EfficientNet-B0 and DINOv2",
            fine_tunes=True,
            settable=True,
        ),
        Recipe(
            name="cnn-vgg",
            summary="Averages a five-layer CNN and VGG-19 on an ultrasound frame, for the gland's pattern",
            module="isthmus.models.training.recipes.classifiers.cnn_vgg",
            seconds_per_case=0.2,
            pretrained="VGG-19",
            settable=True,
        ),
        Recipe(
            name="vgg16t",
            summary="VGG-16 with batch norm and dropout on a crop of the nodule, for benign or malignant",
            module="isthmus.models.training.recipes.classifiers.vgg16t",
            folds=10,
            least_seconds_per_fold=900,
            seconds_per_case=0.2,
            pretrained="VGG-16",
            settable=True,
        ),
        Recipe(
            name="resnet-rf-ds",
            summary="ResNet-50 on H&E tiles; with lab values and findings, fused with a forest by Dempster's rule",
            module="isthmus.models.training.recipes.resnet_rf_ds.recipe",
            kind="slide",
            folds=5,
            least_seconds_per_fold=600,
            seconds_per_case=1.5,
            pretrained="ResNet-50",
            settable=True,
        ),
        Recipe(
            name="capsule-bonobo",
            summary="SegNet, CapsuleNet, EfficientNet-B2 and a Bonobo-tuned perceptron, for a carcinoma's subtype",
            module="isthmus.models.training.recipes.classifiers.capsule_bonobo",
            folds=5,
            least_seconds_per_fold=900,
            seconds_per_case=0.2,
            pretrained="EfficientNet-B2",
            settable=True,
        ),
        Recipe(
            name="mri-cnn",
            summary="Judges a marked nodule from its T2 volume and ADC maps, with a 3D network for each",
            module="isthmus.models.training.recipes.mri_cnn.recipe",
            kind="mri",
            folds="leave_one_out",
            seconds_per_case=0.2,
            settable=True,
        ),
        Recipe(
            name="clinical",
            summary="A random forest on lab values and described findings, for benign or malignant",
            module="isthmus.models.training.recipes.clinical.recipe",
            kind="labs",
            folds=10,
            least_seconds_per_fold=3,
            seconds_per_case=0.003,
        ),
    ]
}
