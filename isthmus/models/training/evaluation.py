"""Measures a model on labelled cases, through the same code and graphs that serve it."""

import csv
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from isthmus.models.bundle import SCORES, Bundle, Manifest
from isthmus.models.evidence.cohort import Outcome, summarise_cohort
from isthmus.models.evidence.summary import CohortEvidence, CohortRole
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.results import NODULE_TASK
from isthmus.models.runtime import Model, load_model
from isthmus.models.tasks.answering import RefusalError
from isthmus.models.tasks.classifier.opinion import GLAND_PATTERN, SUBTYPE
from isthmus.models.tasks.clinical.opinion import CLINICAL_TASK
from isthmus.models.tasks.fusion import FUSION_TASK
from isthmus.models.tasks.histology.survey import HISTOLOGY_TASK
from isthmus.models.tasks.mri_malignancy import MRI_TASK
from isthmus.models.training.dataset import Case, Dataset, DatasetError, Split
from isthmus.models.training.recipes.classifiers.scoring import score_classified_case
from isthmus.models.training.recipes.clinical.scoring import score_clinical_case
from isthmus.models.training.recipes.mri_cnn.cases import score_mri_case
from isthmus.models.training.recipes.nodule.scoring import score_nodule_case
from isthmus.models.training.recipes.resnet_rf_ds.cases import score_slide_case
from isthmus.models.training.run import Report, report_nothing

SEEN = "seen.txt"  # The fingerprints of the cases that shaped a bundle.

SCORERS: Mapping[str, Callable[[Case, Model], Outcome]] = {
    CLINICAL_TASK: score_clinical_case,
    MRI_TASK: score_mri_case,
    GLAND_PATTERN: score_classified_case,
    SUBTYPE: score_classified_case,
    NODULE_TASK: score_nodule_case,
    HISTOLOGY_TASK: score_slide_case,
    FUSION_TASK: score_slide_case,
}


def score_cases(cases: Sequence[Case], model: Model, stage: str, report: Report) -> list[Outcome]:
    manifest, outcomes = model.bundle.manifest, []
    for case in cases:
        try:
            outcome = SCORERS[manifest.task](case, model)
        except (UnreadableError, RefusalError):
            outcome = Outcome(status="refused")
        outcomes.append(
            replace(outcome, zone=manifest.zone_of(outcome.probabilities)) if outcome.probabilities else outcome
        )
        report(stage, len(outcomes) / len(cases), None)
    return outcomes


def require_every_class(cases: Sequence[Case], classes: Sequence[str], where: str) -> None:
    if missing := set(classes) - {case.label for case in cases}:
        raise DatasetError(f"There is no {' and no '.join(sorted(missing))} case in {where}; every class is needed.")


def require_training_cases(dataset: Dataset) -> None:
    if len({case.label for case in dataset.split("train")}) < 2:
        raise DatasetError("Training needs cases of at least two classes in the train split.")


def label_indices(cases: Sequence[Case], classes: Sequence[str]) -> np.ndarray:
    return np.array([classes.index(case.label) for case in cases], dtype=int)


def cohort_evidence(
    cases: Sequence[Case], outcomes: Sequence[Outcome], manifest: Manifest, name: str, role: CohortRole
) -> CohortEvidence:
    return summarise_cohort(
        label_indices(cases, manifest.classes),
        outcomes,
        name=name,
        role=role,
        classes=manifest.classes,
        priors=manifest.priors,
        positive_class=manifest.positive_class,
    )


def write_scores(folder: Path, scored: Sequence[tuple[Case, Outcome]], classes: Sequence[str]) -> None:
    """Cases go by fingerprint, since a file's name can name a patient."""
    measures = sorted({name for _, outcome in scored for name in outcome.measures})
    with (folder / SCORES).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["case", "cohort", "split", "label", "status", "zone", *(f"p_{c}" for c in classes), *measures])
        for case, outcome in scored:
            probabilities = outcome.probabilities or [math.nan] * len(classes)
            described = case.fingerprint, case.source, case.split, classes.index(case.label), outcome.status
            writer.writerow([*described, outcome.zone, *probabilities, *map(outcome.measures.get, measures)])


def _cross_validated_on(bundle: Bundle, cases: Sequence[Case]) -> bool:
    with (bundle.folder / SCORES).open(newline="", encoding="utf-8") as file:
        folded = [(row["case"], int(row["label"])) for row in csv.DictReader(file) if row["split"] == "train"]
    classes = bundle.manifest.classes
    return bool(folded) and sorted(folded) == sorted((case.fingerprint, classes.index(case.label)) for case in cases)


def evaluate(
    bundle: Bundle, dataset: Dataset, split: Split | None = None, report: Report = report_nothing
) -> tuple[CohortEvidence, int]:
    """On `split`; by default on `test`, or on all cases where there is none.

    Also gives the number of cases left out because they trained or calibrated this model. The very cases that
    it was cross-validated on get that evidence, in which each was scored by a model that had not seen it.
    """
    model, classes = load_model(bundle), bundle.manifest.classes
    chosen = dataset.split(split) if split else dataset.split("test") or list(dataset.cases)
    known = {*classes, *bundle.manifest.further_labels}
    if odd := next((case for case in chosen if case.label not in known), None):
        raise DatasetError(f"Line {odd.line} has the label {odd.label!r}, but this model knows {', '.join(classes)}.")
    labelled = [case for case in chosen if case.label in classes]
    if _cross_validated_on(bundle, labelled):
        return bundle.evidence.cohorts[-1], 0
    seen = set((bundle.folder / SEEN).read_text().split())
    unseen = [case for case in labelled if case.fingerprint not in seen]
    left_out = len(labelled) - len(unseen)
    without = f" once the {left_out} that trained or calibrated this model are left out" if left_out else ""
    require_every_class(unseen, classes, f"the cases to evaluate{without}")
    outcomes = score_cases(unseen, model, "evaluate", report)
    return cohort_evidence(unseen, outcomes, bundle.manifest, dataset.name, "other_hospital"), left_out
