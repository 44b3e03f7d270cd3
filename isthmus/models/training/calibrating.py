"""Fits a model's calibration and zone edges to held-out cases, and applies them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from isthmus.models.bundle import Manifest
from isthmus.models.evidence.calibration import fit_calibration
from isthmus.models.evidence.cohort import Outcome
from isthmus.models.evidence.zones import choose_zone_edges
from isthmus.models.training.dataset import Case, DatasetError
from isthmus.models.training.evaluation import label_indices
from isthmus.models.training.splits import assign_folds

# The shares of each class that a zone edge may leave on its wrong side: (training hospital, other hospital).
# The low edge aims under its promise of 10% elsewhere, because it is set on few cases.
POSITIVES_IN_LOW_ZONE = (0.025, 0.07)
NEGATIVES_IN_HIGH_ZONE = (0.10, 0.15)
CROSS_FITTING_FOLDS = 5


@dataclass(frozen=True)
class Scored:
    case: Case
    outcome: Outcome
    other_hospital: bool


def _logits(outcome: Outcome) -> np.ndarray:
    """They differ from the model's own only by the calibration that it had, and a constant."""
    return np.log(np.clip(np.asarray(outcome.probabilities), 1e-300, None))


def fit_to_outcomes(
    manifest: Manifest, labels: np.ndarray, outcomes: Sequence[Outcome], other_hospital: np.ndarray
) -> Manifest:
    """A calibration and edges that apply to the probabilities in `outcomes`, which all have an opinion."""
    logits, abroad = np.array([_logits(each) for each in outcomes]), other_hospital.astype(int)
    calibration = fit_calibration(logits, labels, priors=np.array(manifest.priors), cohorts=abroad)

    edges = None
    if manifest.positive_class:
        index, places = manifest.classes.index(manifest.positive_class), np.unique(abroad)
        p_positive = calibration.probabilities(logits)[:, index]
        edges = choose_zone_edges(
            [(labels[abroad == place] == index, p_positive[abroad == place]) for place in places],
            prior=manifest.priors[index],
            positives_in_low=[POSITIVES_IN_LOW_ZONE[place] for place in places],
            negatives_in_high=[NEGATIVES_IN_HIGH_ZONE[place] for place in places],
        )
    return manifest.model_copy(update={"calibration": calibration, "zone_edges": edges})


def calibrate(manifest: Manifest, scored: Sequence[Scored]) -> Manifest:
    """`scored` is by the uncalibrated model."""
    judged = [each for each in scored if each.outcome.status == "ok"]
    if {each.case.label for each in judged} != set(manifest.classes):
        raise DatasetError(
            "The trained model gave too few opinions on held-out cases to be calibrated. "
            "Give it more time or more cases."
        )
    labels = label_indices([each.case for each in judged], manifest.classes)
    abroad = np.array([each.other_hospital for each in judged])
    return fit_to_outcomes(manifest, labels, [each.outcome for each in judged], abroad)


def restate_outcome(outcome: Outcome, manifest: Manifest) -> Outcome:
    """With a `manifest` from `fit_to_outcomes`."""
    if outcome.status != "ok":
        return outcome
    probabilities = manifest.calibration.probabilities(_logits(outcome)).tolist()
    return replace(outcome, probabilities=probabilities, zone=manifest.zone_of(probabilities))


def restate(scored: Scored, manifest: Manifest) -> Scored:
    """What the calibrated model says of a case that the uncalibrated one scored."""
    return replace(scored, outcome=restate_outcome(scored.outcome, manifest))


def cross_fit(manifest: Manifest, out_of_fold: Sequence[Scored], further: Sequence[Scored]) -> list[Scored]:
    """Restates each case by a calibration and edges fitted without its patient, so that it may be reported."""
    folds = assign_folds([each.case for each in out_of_fold], CROSS_FITTING_FOLDS)
    pairs = list(zip(out_of_fold, folds, strict=True))
    fitted = {
        left_out: calibrate(manifest, [*further, *(each for each, fold in pairs if fold != left_out)])
        for left_out in set(folds)
    }
    return [restate(each, fitted[fold]) for each, fold in pairs]
