"""A forest's opinion on lab values and findings, and what moved it."""

import numpy as np
from pydantic import BaseModel, Field

from isthmus.models.bundle import Bundle
from isthmus.models.evidence.wording import percent
from isthmus.models.forest import forest_of
from isthmus.models.inputs.labs.catalogue import FIELDS, PATIENT_ID
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.results import Frozen, Opinion
from isthmus.models.tasks.answering import RefusalError, calibrated_opinion
from isthmus.models.tasks.clinical.features import FEATURES, encode

CLINICAL_TASK = "clinical_risk"
MEMBER = "forest"


class Inputs(BaseModel):
    """A clinical bundle's `preprocessing`."""

    weights: dict[str, float] = Field(description="By feature, in the forest's order; they add up to 1")
    least_weight: float = Field(description="What the known features must weigh together")


class Influence(Frozen):
    feature: str
    title: str
    value: str
    change: float = Field(description="What it adds to the cohort's probability of the positive class")


class Explanation(Frozen):
    baseline: float = Field(description="The cohort's probability with no input; the changes lead on from it")
    influences: list[Influence] = Field(description="The strongest first")
    known_weight: float = Field(description="The share of the model's weight that lies on the inputs given")
    missing: list[str] = Field(description="What the model would have used, the weightiest first")
    not_weighed: list[str] = Field(description="What was entered, but has no part in the opinion")


def _inputs(labs: Labs, bundle: Bundle) -> tuple[Inputs, np.ndarray, float, list[str]]:
    """With the case's row, the weight of what is known, and the titles of what is not."""
    inputs = Inputs.model_validate(bundle.manifest.preprocessing)
    row = encode(labs, list(inputs.weights))
    absent = [name for name, value in zip(inputs.weights, row, strict=True) if np.isnan(value)]
    absent.sort(key=inputs.weights.__getitem__, reverse=True)
    return inputs, row, 1 - sum(inputs.weights[name] for name in absent), [FEATURES[name].title for name in absent]


def judge(labs: Labs, bundle: Bundle) -> Opinion:
    inputs, row, known_weight, missing = _inputs(labs, bundle)
    if known_weight < inputs.least_weight:
        given = f"Those given carry {percent(known_weight)}" if known_weight > 0.001 else "Those given carry none"
        raise RefusalError(
            f"There are too few inputs for an informative number. {given} of this model's weight, and it needs "
            f"{percent(inputs.least_weight)}. Most would be gained by adding: {', '.join(missing[:4])}."
        )
    logits = forest_of(bundle).logits(row)
    return calibrated_opinion(bundle.manifest, logits, {MEMBER: logits})


def explain(labs: Labs, bundle: Bundle) -> Explanation:
    manifest, forest = bundle.manifest, forest_of(bundle)
    inputs, row, known_weight, missing = _inputs(labs, bundle)
    positive = manifest.classes.index(str(manifest.positive_class))
    baseline, final = (
        float(manifest.calibration.probabilities(forest.logits(each))[positive]) for each in (row * np.nan, row)
    )
    moved = forest.contributions(row)[:, positive]
    # Calibration keeps the order of probabilities, so one positive factor carries the changes over to its scale.
    moved *= (final - baseline) / moved.sum() if abs(moved.sum()) > 1e-6 else 1
    influences = [
        Influence(feature=name, title=FEATURES[name].title, value=_in_words(labs, name, value), change=change)
        for name, value, change in zip(inputs.weights, row, moved, strict=True)
        if not np.isnan(value)
    ]
    used = {PATIENT_ID.key, *(key for each in influences for key in FEATURES[each.feature].fields)}
    if labs.shape == "taller_than_wide" and "taller_than_wide" not in inputs.weights:
        used.discard("shape")
    return Explanation(
        baseline=baseline,
        influences=sorted(influences, key=lambda each: -abs(each.change)),
        known_weight=known_weight,
        missing=missing,
        not_weighed=[field.title for key, field in FIELDS.items() if key not in used and labs.in_words(key)],
    )


def _in_words(labs: Labs, feature: str, value: float) -> str:
    if feature == "irregular_outline":
        return "irregular" if value else "regular"
    return labs.in_words(FEATURES[feature].fields[0])
