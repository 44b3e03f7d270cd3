"""Check what an admin asks for, and queue the training."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, ValidationError

from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.datasets.reading import find_dataset, require_ready, subject_of
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import NAME_RULE, list_versions, stored_bundle
from isthmus.app.site import Site
from isthmus.models.bundle import Name
from isthmus.models.training.catalogue import RECIPES, Recipe
from isthmus.models.training.parents import can_start_from, shipped_parent

PAGE_PREFIX = "/admin/training"
MAX_MINUTES = 7 * 24 * 60
IMAGENET, RANDOM = "imagenet", "random"

Short = Annotated[str, StringConstraints(max_length=64)]


class TrainingOrder(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    recipe: Short
    dataset: int | Short = Field(description="A data set's id or name.")
    minutes: float | None = Field(None, ge=0.01, le=MAX_MINUTES, description="Without it, the recipe's full schedule.")
    version: Name | None = Field(None, description="The new version's name. Without one: recipe, date and time.")
    start: Short | None = Field(
        None, description="A version to fine-tune, `imagenet` or `random`. Without it, the recipe's first in `starts`."
    )
    folds: int | None = Field(None, ge=1, le=1000, description="Cross-validate; 1 holds out one set.")
    seed: int = Field(0, ge=0, lt=2**32)
    settings: dict[Short, JsonValue] = Field({}, description="Changes to the recipe's own settings.")


def order_of(fields: Mapping[str, object]) -> TrainingOrder:
    """From a form or a command line."""
    try:
        return TrainingOrder.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"][0] == "version":
            raise Problem(422, NAME_RULE) from None
        raise Problem(422, f"{str(first['loc'][0]).capitalize()}: {first['msg']}.") from None


class RecipeView(BaseModel):
    name: str
    summary: str
    kind: str = Field(description="Of the data sets that it learns from.")
    starts: list[str] = Field(description="What it can start from, the default first. Empty if there is no choice.")


def starts_of(site: Site, recipe: Recipe) -> list[str]:
    if not recipe.pretrained:
        return []
    shipped = shipped_parent(recipe)
    versions = [row.version for row in reversed(list_versions(site)) if site.is_demo or not row.simulated]
    tunable = [each for each in versions if can_start_from(recipe, stored_bundle(site, each).manifest)]
    return [*sorted(tunable, key=lambda each: not (shipped and each == shipped.manifest.version)), IMAGENET, RANDOM]


def list_recipes(site: Site) -> list[RecipeView]:
    return [
        RecipeView(name=each.name, summary=each.summary, kind=each.kind, starts=starts_of(site, each))
        for each in RECIPES.values()
    ]


def start_training(site: Site, order: TrainingOrder, *, by: str) -> ChoreView:
    """The job's arguments are the order with every choice made."""
    if not (recipe := RECIPES.get(order.recipe)):
        raise Problem(422, f"There is no such recipe. Choose one of {', '.join(RECIPES)}.")
    dataset = require_ready(find_dataset(site, order.dataset))
    if dataset.kind != recipe.kind:
        raise Problem(422, f"{recipe.name} learns from {recipe.kind} cases, and {dataset.name} holds {dataset.kind}.")
    starts = starts_of(site, recipe)
    if order.start and order.start not in starts:
        choices = f"can start from {', '.join(starts)}" if starts else "always starts from nothing"
        raise Problem(422, f"The recipe {recipe.name} {choices}.")
    if order.settings and not recipe.settable:
        raise Problem(422, f"The recipe {recipe.name} has no settings to change.")

    version = order.version or recipe.new_version()
    coming = [each.arguments["version"] for each in queue.find(site, kind=queue.TRAINING, unfinished=True)]
    if version in (*coming, *(row.version for row in list_versions(site)), IMAGENET, RANDOM):
        raise Problem(409, f"The name {version} is taken. Choose another for the new version.")
    chosen = {"dataset": dataset.id, "version": version, "start": order.start or next(iter(starts), None)}
    return queue.start(
        site,
        queue.TRAINING,
        order.model_dump() | chosen,
        title=f"Train {version} on {dataset.name}",
        subject=subject_of(dataset.id),
        link=f"{PAGE_PREFIX}/{{id}}",
        started_by=by,
    )
