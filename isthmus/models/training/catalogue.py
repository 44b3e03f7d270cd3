"""The recipes by name. Listing them needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    summary: str
    module: str  # Has `train(dataset: Dataset, run: Run) -> Draft`.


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
