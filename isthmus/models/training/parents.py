"""Fine-tuning: which model a new one starts from, and what follows from having a parent."""

from dataclasses import replace

from isthmus.models.bundle import Bundle, Manifest, TrainingData, shipped_bundles
from isthmus.models.training.catalogue import Recipe
from isthmus.models.training.dataset import Case, Dataset
from isthmus.models.training.run import RunError
from isthmus.models.training.splits import patient_groups


def can_start_from(recipe: Recipe, manifest: Manifest) -> bool:
    return recipe.fine_tunes and manifest.recipe == recipe.name


def shipped_parent(recipe: Recipe) -> Bundle | None:
    """What a recipe starts from unless it is told otherwise."""
    return next((each for each in shipped_bundles() if can_start_from(recipe, each.manifest)), None)


def require_fitting(recipe: Recipe, parent: Bundle) -> None:
    if not recipe.fine_tunes:
        raise RunError(f"The recipe {recipe.name} cannot start from another model.")
    if not can_start_from(recipe, manifest := parent.manifest):
        raise RunError(f"{manifest.version} was made by the recipe {manifest.recipe}, so {recipe.name} cannot tune it.")


def inherited_data(parent: Bundle) -> list[TrainingData]:
    use = f"Shaped {parent.manifest.version}, which this model starts from"
    return [data.model_copy(update={"use": use}) for data in parent.manifest.training_data]


def known_lines(dataset: Dataset, parent: Bundle) -> set[int]:
    """Of the cases that shaped the parent, and of their patients' other cases."""
    seen = parent.seen()
    known = (group for group in patient_groups(dataset.cases) if any(case.fingerprint in seen for case in group))
    return {case.line for group in known for case in group}


def without_known_held_out(dataset: Dataset, parent: Bundle, *, cross_validating: bool) -> Dataset:
    """A child does too well on what its parent has seen, so those cases may teach but are never its evidence."""
    known, version = known_lines(dataset, parent), parent.manifest.version
    if not known:
        return dataset
    if cross_validating:
        raise RunError(f"{version} has seen {len(known)} of these cases, so folds would flatter. Leave out the folds.")

    def new_ones_suffice(cases: list[Case]) -> bool:
        return set(parent.manifest.classes) <= {case.label for case in cases if case.line not in known}

    calibrates, measures = new_ones_suffice(dataset.split("val")), new_ones_suffice(dataset.split("test"))
    cases = []
    for case in dataset.cases:
        if case.line in known and (case.split == "test" or calibrates):
            cases.append(replace(case, split="train"))
        elif case.split != "test" or measures:
            cases.append(case)
    limits = list(dataset.about.limits)
    if not calibrates:
        limits.append(f"It was calibrated on cases that {version} had seen, so it may be too sure. Recalibrate it.")
    if not measures:
        limits.append(f"It came without evidence: too few of its cases were new to {version}. Validate it on others.")
    return replace(dataset, cases=tuple(cases), about=dataset.about.model_copy(update={"limits": limits}))
