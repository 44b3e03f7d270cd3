"""The recipe `resnet-rf-ds`: a histology model from slides alone, a fusion model from slides with findings."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field

from isthmus.models.bundle import NetworkSpec
from isthmus.models.evidence.calibration import fit_calibration
from isthmus.models.forest import FOREST, fit_forest
from isthmus.models.inputs.labs.values import ReferenceRange
from isthmus.models.tasks.fusion import FEATURES, FOREST_MEMBER, FUSION_TASK, FusionSettings, feature_row
from isthmus.models.tasks.histology.survey import HISTOLOGY_TASK, RESNET, SlideSettings
from isthmus.models.tasks.histology.tiling import Tiling
from isthmus.models.training.dataset import Case, Dataset, DatasetError
from isthmus.models.training.evaluation import label_indices, require_every_class
from isthmus.models.training.recipe import Draft, TrainedNetwork
from isthmus.models.training.recipes.resnet_rf_ds.cases import check_cells
from isthmus.models.training.recipes.resnet_rf_ds.examples import Example, examples_of, settings_for
from isthmus.models.training.recipes.resnet_rf_ds.resnet import BATCH_SIZE, case_logits, fit_resnet
from isthmus.models.training.run import Run
from isthmus.models.training.splits import assign_folds

# With a fifth held out for testing, a quarter of the rest gives the paper's 60, 20 and 20%.
VALIDATION_PARTS = 4
EPOCHS = 6
FEWEST_STEPS = 30
CALIBRATION_TILES = 16
PAPER_RANGES = {
    "tg": ReferenceRange(low=3.5, high=77),
    "tgab": ReferenceRange(high=100),
    "tpoab": ReferenceRange(high=40),
}
INTENDED_USE = (
    "A second opinion on the histology of a thyroid nodule in an adult, from {}. "
    "For research use; not a cleared medical device."
)
LIMITS = [
    "It cannot tell thyroid from other tissue, nor name a diagnosis that is not among its classes.",
    "Staining and scanners differ between laboratories, and the evidence holds for those that it was measured on.",
    "Tiles learnt their case's label, so the heat map is a pointer and no outline of a tumour.",
]
UNKNOWN_SCALE = "The training data stated no pixel size. Use it only with the same objective and camera."
INDEPENDENCE = "Dempster's rule takes the slide and the findings as independent; a last calibration tempers that."


class Settings(BaseModel):
    tile_px: int = Field(224, ge=32, le=1024, multiple_of=32)
    microns_per_pixel: float = Field(0.5, gt=0, allow_inf_nan=False)
    steps: int | None = Field(None, ge=1)
    fuse: bool | None = None  # By default, if the data set holds findings.


def _positive_class(classes: Sequence[str]) -> str | None:
    papillary = [name for name in classes if re.match(r"papillary|ptc\b", name)]
    return papillary[0] if len(classes) == 2 and len(papillary) == 1 else None


def _features(cases: Sequence[Case]) -> np.ndarray:
    return np.array([feature_row(case.labs(), PAPER_RANGES) for case in cases])


def _usual_features(dataset: Dataset, fuse: bool | None) -> list[str]:
    """What the forest can learn from; nothing for a histology model."""
    if fuse is False:
        return []
    known = ~np.isnan(_features(dataset.split("train")))
    usual = [key for key, share in zip(FEATURES, known.mean(axis=0), strict=True) if share >= 0.5]
    if not usual and (fuse or known.any()):
        raise DatasetError(
            f"Fusion needs one of {', '.join(FEATURES.values())} for at least half of the cases. "
            "Add them, or train on the slides alone with --set fuse=false."
        )
    return usual


def train(dataset: Dataset, run: Run) -> Draft:
    chosen, cases = run.settings_as(Settings), dataset.split("train")
    for case in dataset.cases:
        check_cells(case)
    classes = sorted({case.label for case in dataset.cases})
    usual_features = _usual_features(dataset, chosen.fuse)
    settings = settings_for(cases, Tiling(tile_px=chosen.tile_px, microns_per_pixel=chosen.microns_per_pixel), run)
    examples = examples_of(cases, classes, settings, run)
    parts = assign_folds([each.case for each in examples], VALIDATION_PARTS)
    fitting = [each for each, part in zip(examples, parts, strict=True) if part != 1]
    validation = [each for each, part in zip(examples, parts, strict=True) if part == 1]
    require_every_class([each.case for each in fitting], classes, "the training cases that show sharp tissue")
    if usual_features:
        require_every_class([each.case for each in validation], classes, "the quarter that calibrates the sources")

    steps = chosen.steps or max(EPOCHS * sum(len(each.tiles) for each in fitting) // BATCH_SIZE, FEWEST_STEPS)
    network = fit_resnet(fitting, validation, classes=len(classes), steps=steps, run=run.share(0.8))
    draft = _histology_draft(
        TrainedNetwork(
            module=network,
            spec=NetworkSpec(architecture="tile-classifier", options={"classes": len(classes)}),
            input_shapes=[(3, settings.tile_px, settings.tile_px)],
        ),
        classes,
        settings,
    )
    if not usual_features:
        return draft
    priors = np.bincount(label_indices(cases, classes)) / len(cases)
    return _with_forest(draft, fitting, validation, priors=priors, usual_features=usual_features, seed=run.seed)


def _histology_draft(network: TrainedNetwork, classes: Sequence[str], settings: SlideSettings) -> Draft:
    return Draft(
        task=HISTOLOGY_TASK,
        classes=classes,
        positive_class=_positive_class(classes),
        networks={RESNET: network},
        members={RESNET: "Judges the slide's tiles"},
        preprocessing=settings.model_dump(mode="json"),
        intended_use=INTENDED_USE.format("an H&E section"),
        limits=LIMITS if settings.microns_per_pixel else [*LIMITS, UNKNOWN_SCALE],
    )


def _with_forest(
    draft: Draft,
    fitting: Sequence[Example],
    validation: Sequence[Example],
    *,
    priors: np.ndarray,
    usual_features: list[str],
    seed: int,
) -> Draft:
    """Dempster's rule needs honest masses, so each source is calibrated on cases that it did not learn from."""
    forest = fit_forest(_features([each.case for each in fitting]), [each.label for each in fitting], seed=seed)
    logits = {
        RESNET: case_logits(draft.networks[RESNET].module, validation, CALIBRATION_TILES).numpy(),
        FOREST_MEMBER: np.array([forest.logits(row) for row in _features([each.case for each in validation])]),
    }
    labels = np.array([each.label for each in validation])
    settings = FusionSettings(
        ranges=PAPER_RANGES,
        usual_features=usual_features,
        calibrations={name: fit_calibration(raw, labels, priors=priors) for name, raw in logits.items()},
    )
    return replace(
        draft,
        task=FUSION_TASK,
        members={**draft.members, FOREST_MEMBER: "Judges the lab values and ultrasound findings"},
        preprocessing={**draft.preprocessing, **settings.model_dump(mode="json")},
        files={FOREST: forest.to_bytes()},
        intended_use=INTENDED_USE.format("an H&E section together with lab values and ultrasound findings"),
        limits=[*draft.limits, INDEPENDENCE],
    )
