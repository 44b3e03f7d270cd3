"""A slide and the clinical findings, fused. Both sources belong to one bundle, so they answer one question."""

import math
from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel, Field

from isthmus.models.evidence.calibration import Calibration
from isthmus.models.evidence.fusion import TotalConflictError, fuse
from isthmus.models.forest import forest_of
from isthmus.models.inputs.labs.ranges import level_of
from isthmus.models.inputs.labs.values import Labs, ReferenceRange
from isthmus.models.results import Frozen, Opinion
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import RefusalError, calibrated_opinion
from isthmus.models.tasks.histology.survey import RESNET, Survey

FUSION_TASK = "fusion"
FOREST_MEMBER = "forest"
FEATURES = {
    "tg": "Tg",
    "tgab": "TgAb",
    "tpoab": "TPOAb",
    "left_node_mm": "left lymph node",
    "right_node_mm": "right lymph node",
    "size_mm": "nodule size",
    "tirads": "TI-RADS",
}
_TIRADS_STEPS = {"4a": 4.0, "4b": 4.3, "4c": 4.6}


class FusionSettings(BaseModel):
    ranges: dict[str, ReferenceRange] = Field(description="What training coded as normal, in the standard units")
    usual_features: list[str] = Field(description="Those that at least half of the training cases had")
    calibrations: dict[str, Calibration] = Field(description="Of each source, before they are fused")


class Fusion(Frozen):
    """The steps to a fused opinion, at the training cohort's class shares."""

    sources: dict[str, dict[str, float]] = Field(description="Each source's probabilities by class")
    combined: dict[str, float] = Field(description="By Dempster's rule, before the bundle's last calibration")
    conflict: float = Field(description="Dempster's conflict between the sources, from 0 to 1")
    disagree: bool = Field(description="The sources favour different classes")
    missing: list[str] = Field(description="The forest's inputs that the case lacks")


def feature_row(labs: Labs, ranges: Mapping[str, ReferenceRange]) -> np.ndarray:
    """In the order of FEATURES, NaN where unknown. A test is 1 outside its range and 0 within, as in the paper."""
    levels = {key: level_of(labs, key, ranges) for key in ranges}
    values = {
        **labs.model_dump(include=set(FEATURES)),
        **{key: level and float(level != "normal") for key, level in levels.items()},
        "tirads": labs.tirads and _TIRADS_STEPS.get(labs.tirads, float(labs.tirads[0])),
    }
    return np.array([values[key] for key in FEATURES], dtype=float)


def checked_features(labs: Labs | None, model: Model) -> np.ndarray:
    """Refuses a case that has under half of what the forest learnt from."""
    settings = FusionSettings.model_validate(model.bundle.manifest.preprocessing)
    row = feature_row(labs or Labs(), settings.ranges)
    known = {key for key, value in zip(FEATURES, row, strict=True) if not math.isnan(value)}
    if len(known.intersection(settings.usual_features)) < (least := math.ceil(len(settings.usual_features) / 2)):
        names = ", ".join(FEATURES[key] for key in settings.usual_features)
        raise RefusalError(f"Fusion needs the case's lab values and findings: at least {least} of {names}.")
    return row


def fused_opinion(surveyed: Survey, features: np.ndarray, model: Model) -> tuple[Opinion, Fusion]:
    manifest = model.bundle.manifest
    settings = FusionSettings.model_validate(manifest.preprocessing)
    logits = {RESNET: surveyed.logits(), FOREST_MEMBER: forest_of(model.bundle).logits(features)}
    sources = {name: settings.calibrations[name].probabilities(raw) for name, raw in logits.items()}
    try:
        combined = fuse(list(sources.values()), manifest.priors)
    except TotalConflictError as error:
        raise RefusalError(
            "The slide and the findings contradict each other completely, so they cannot be fused."
        ) from error

    def by_class(probabilities: np.ndarray) -> dict[str, float]:
        return dict(zip(manifest.classes, probabilities.tolist(), strict=True))

    votes = {name: by_class(each) for name, each in sources.items()}
    opinion = calibrated_opinion(manifest, np.log(combined.probabilities.clip(1e-300)), {})
    return opinion.model_copy(update={"votes": votes}), Fusion(
        sources=votes,
        combined=by_class(combined.probabilities),
        conflict=combined.conflict,
        disagree=len({int(each.argmax()) for each in sources.values()}) > 1,
        missing=[name for name, value in zip(FEATURES.values(), features, strict=True) if math.isnan(value)],
    )
