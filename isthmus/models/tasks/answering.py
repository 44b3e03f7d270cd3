"""From a model's raw votes to an opinion, the same way for every question."""

from collections.abc import Callable, Mapping

import numpy as np

from isthmus.models.bundle import Manifest
from isthmus.models.inputs.source import Patient
from isthmus.models.results import Opinion, Unanswered
from isthmus.models.runtime import Model
from isthmus.models.tasks.intended_use import outside_intended_use

NO_MODEL = "No model has been trained and validated for this question here, so there is no probability."


class RefusalError(Exception):
    """The input was read, but this model cannot judge it. The text tells the physician why."""


def calibrated_opinion(manifest: Manifest, logits: np.ndarray, member_logits: Mapping[str, np.ndarray]) -> Opinion:
    """Logits are by class, as the ensemble and each of its members give them before calibration."""

    def by_class(raw: np.ndarray) -> dict[str, float]:
        return dict(zip(manifest.classes, manifest.calibration.probabilities(raw).tolist(), strict=True))

    probabilities = by_class(logits)
    return Opinion(
        task=manifest.task,
        model=manifest.version,
        simulated=manifest.simulated,
        probabilities=probabilities,
        cohort_probabilities=probabilities,
        positive_class=manifest.positive_class,
        cohort_prevalence=manifest.cohort_prevalence,
        zone=manifest.zone_of(list(probabilities.values())),
        votes={member: by_class(raw) for member, raw in member_logits.items()},
    )


def ask(
    task: str, models: Mapping[str, Model], patient: Patient, answer: Callable[[Model], Opinion]
) -> Opinion | Unanswered:
    """No model, no number; nor for a patient whom the model is not for."""
    if task not in models:
        return Unanswered(task=task, reason=NO_MODEL)
    manifest = models[task].bundle.manifest
    try:
        if reason := outside_intended_use(patient, manifest):
            raise RefusalError(reason)
        return answer(models[task])
    except RefusalError as refusal:
        return Unanswered(task=task, model=manifest.version, reason=str(refusal))
