"""The recipes by name. Listing them needs no torch."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    summary: str
    module: str  # Has `train(dataset: Dataset, run: Run) -> Draft`.
    folds: int | Literal["leave_one_out"] = 1
    least_seconds_per_fold: float = 60  # A time budget that leaves less gets fewer folds.
    seconds_per_case: float = 0.03  # What scoring a held-out case takes from a time budget.
    pretrained: str | None = None  # The network that starts from `Run.initial_weights`, if one does.
    settable: bool = False  # Reads `Run.settings`.


RECIPES = {
    recipe.name: recipe
    for recipe in [
        Recipe(
            name="nodule",
            summary="Finds and outlines nodules in ultrasound, and judges each as benign or malignant",
            module="isthmus.models.training.recipes.nodule.recipe",
        ),
    ]
}
