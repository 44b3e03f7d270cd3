"""A new version with the same weights, whose probabilities and zone edges are fitted to a site's outcomes."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from isthmus.models.bundle import Bundle, Manifest, TrainingData, seal, write_seen
from isthmus.models.evidence.cohort import probabilities_of
from isthmus.models.evidence.metrics import Ranking
from isthmus.models.evidence.summary import CohortRole, Evidence
from isthmus.models.training.calibrating import fit_to_outcomes, restate_outcome
from isthmus.models.training.dataset import DatasetError
from isthmus.models.validation.scores import (
    FEWEST_PER_CLASS,
    Score,
    labels_of,
    rarest_class_cases,
    scores_by_cohort,
    summarise,
    write_scores,
)

FEWEST_TO_FIT = 15  # Of each class. With under 14 positives, the low zone's edge cannot be set at all.


@dataclass(frozen=True)
class Recalibrated:
    bundle: Bundle
    held_out: list[Score]  # What it makes of the cases that did not fit it.


def _judged(scores: Sequence[Score]) -> list[Score]:
    return [each for each in scores if each.outcome.status == "ok"]


def _every_second_patient(scores: Sequence[Score]) -> set[int | None]:
    """Dealt out by their labels alone, so the scores have no say in who is reported."""
    labels = defaultdict(set)
    for each in scores:
        labels[each.patient].add(each.label)
    return set(sorted(labels, key=lambda patient: (sorted(labels[patient]), patient))[::2])


def divide(scores: Sequence[Score], classes: Sequence[str]) -> tuple[list[Score], list[Score]]:
    """The cases to fit on, and those to report: by the data set's own split if that leaves enough, or in halves."""
    for fitting in ({each.patient for each in scores if each.split != "test"}, _every_second_patient(scores)):
        fit, held_out = ([each for each in scores if (each.patient in fitting) == side] for side in (True, False))
        enough_to_fit = rarest_class_cases(_judged(fit), classes) >= FEWEST_TO_FIT
        if enough_to_fit and rarest_class_cases(held_out, classes) >= FEWEST_PER_CLASS:
            return fit, held_out
    raise DatasetError(
        f"Recalibrating needs {FEWEST_TO_FIT} cases of each class that got an opinion, and {FEWEST_PER_CLASS} more "
        f"of other patients for the evidence; {2 * FEWEST_TO_FIT} of each usually do. The rarest class here has "
        f"{rarest_class_cases(_judged(scores), classes)} with an opinion."
    )


def _correction(manifest: Manifest, fit: Sequence[Score]) -> Manifest:
    labels, outcomes = labels_of(fit, manifest.classes), [each.outcome for each in fit]
    by_class = probabilities_of(outcomes, manifest.priors).T
    if np.mean([Ranking.of(labels == index, each).auc for index, each in enumerate(by_class)]) <= 0.5:
        raise DatasetError(
            "This version ranks these cases no better than chance, which recalibrating cannot mend. "
            "Check the labels, or train on this data set."
        )
    return fit_to_outcomes(manifest, labels, outcomes, other_hospital=np.ones(len(fit), bool))


def recalibrate(
    parent: Bundle, scores: Sequence[Score], folder: Path, *, version: str, name: str, simulated: bool
) -> Recalibrated:
    """From the parent's validation on the data set `name`. No network runs. `folder` must not exist."""
    old = parent.verify().manifest
    fit, held_out = divide(scores, old.classes)
    correction = _correction(old, _judged(fit))

    def restated(some: Sequence[Score], **changes: str) -> list[Score]:
        return [s.model_copy(update={"outcome": restate_outcome(s.outcome, correction), **changes}) for s in some]

    use = f"{len(fit)} cases set the probabilities and zone edges of {version}, and {len(held_out)} others measure it"
    manifest = correction.model_copy(
        update={
            "version": version,
            "simulated": old.simulated or simulated,
            "calibration": old.calibration.followed_by(correction.calibration),
            "limits": [
                *old.limits,
                f"It is {old.version} recalibrated for {name}, so its zones may not hold elsewhere.",
            ],
            "training_data": [
                *old.training_data,
                TrainingData(name=name, use=use, credit="Not stated", terms="Not stated"),
            ],
        }
    )
    local, reported = {each.fingerprint for each in scores}, restated(held_out, split="test", cohort=name)
    rows, cohorts = [*restated(fit, split="val", cohort=name), *reported], []
    role: CohortRole = "other_hospital"
    # The parent's evidence holds for its own edges, so it is worked out again, without any case used above.
    for cohort, own in scores_by_cohort(parent):
        rest = restated([each for each in own if each.fingerprint not in local])
        if len(rest) < len(own):
            role = cohort.role
        if rarest_class_cases(rest, old.classes) >= FEWEST_PER_CLASS:
            rows += rest
            cohorts.append(summarise(rest, manifest, cohort.name, cohort.role))

    shutil.copytree(parent.folder, folder)
    write_scores(folder, rows, old.classes)
    write_seen(folder, [*parent.seen(), *(each.fingerprint for each in fit)])
    evidence = Evidence(cohorts=[summarise(reported, manifest, name, role), *cohorts])
    return Recalibrated(seal(folder, manifest, evidence), restated(held_out))
