"""Measures a model on labelled cases, through the same code and graphs that serve it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from isthmus.models.bundle import Bundle, Manifest
from isthmus.models.evidence.cohort import Outcome
from isthmus.models.evidence.summary import CohortEvidence, CohortRole
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.parallel import inputs_at_once, map_reporting
from isthmus.models.results import NODULE_TASK
from isthmus.models.runtime import Device, Model, load_model
from isthmus.models.tasks.answering import RefusalError
from isthmus.models.tasks.catalogue import TASKS
from isthmus.models.tasks.classifier.opinion import GLAND_PATTERN, SUBTYPE
from isthmus.models.tasks.clinical.opinion import CLINICAL_TASK
from isthmus.models.tasks.fusion import FUSION_TASK
from isthmus.models.tasks.histology.survey import HISTOLOGY_TASK
from isthmus.models.tasks.mri_malignancy import MRI_TASK
from isthmus.models.training.dataset import Case, Dataset, DatasetError, Split
from isthmus.models.training.parents import known_lines
from isthmus.models.training.recipes.classifiers.scoring import score_classified_case
from isthmus.models.training.recipes.clinical.scoring import score_clinical_case
from isthmus.models.training.recipes.mri_cnn.cases import score_mri_case
from isthmus.models.training.recipes.nodule.scoring import score_nodule_case
from isthmus.models.training.recipes.resnet_rf_ds.cases import score_slide_case
from isthmus.models.training.run import Report, report_nothing
from isthmus.models.validation import scores
from isthmus.models.validation.scores import Score

SCORERS: Mapping[str, Callable[[Case, Model], Outcome]] = {
    CLINICAL_TASK: score_clinical_case,
    MRI_TASK: score_mri_case,
    GLAND_PATTERN: score_classified_case,
    SUBTYPE: score_classified_case,
    NODULE_TASK: score_nodule_case,
    HISTOLOGY_TASK: score_slide_case,
    FUSION_TASK: score_slide_case,
}


def _score_case(model: Model, case: Case) -> Outcome:
    manifest = model.bundle.manifest
    try:
        outcome = SCORERS[manifest.task](case, model)
    except UnreadableError, RefusalError:
        return Outcome(status="refused")
    return replace(outcome, zone=manifest.zone_of(outcome.probabilities)) if outcome.probabilities else outcome


def score_cases(
    cases: Sequence[Case],
    bundle: Bundle,
    stage: str,
    report: Report,
    cores: int | None = None,
    device: Device | None = None,
) -> list[Outcome]:
    at_once = inputs_at_once(TASKS[bundle.manifest.task].kind, cores)
    model = load_model(bundle, device=device, threads=1 if at_once > 1 else cores)
    return map_reporting(partial(_score_case, model), cases, lambda done: report(stage, done, None), threads=at_once)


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
    return scores.summarise(list(map(score_of, cases, outcomes, strict=True)), manifest, name, role)


def score_of(case: Case, outcome: Outcome) -> Score:
    return Score(fingerprint=case.fingerprint, cohort=case.source, split=case.split, label=case.label, outcome=outcome)


def write_scores(folder: Path, scored: Sequence[tuple[Case, Outcome]], classes: Sequence[str]) -> None:
    scores.write_scores(folder, [score_of(*each) for each in scored], classes)


def _cross_validated_on(bundle: Bundle, cases: Sequence[Case]) -> bool:
    folded = [(each.fingerprint, each.label) for each in scores.read_scores(bundle) if each.split == "train"]
    return bool(folded) and sorted(folded) == sorted((case.fingerprint, case.label) for case in cases)


def cases_of_classes(cases: Sequence[Case], manifest: Manifest) -> list[Case]:
    """Without those of a label that the model knows, but does not predict."""
    known, classes = {*manifest.classes, *manifest.further_labels}, manifest.classes
    if odd := next((case for case in cases if case.label not in known), None):
        raise DatasetError(f"Line {odd.line} has the label {odd.label!r}, but this model knows {', '.join(classes)}.")
    return [case for case in cases if case.label in classes]


def unseen_cases(bundle: Bundle, dataset: Dataset, cases: Sequence[Case]) -> list[Case]:
    """Those of `cases` that did not shape the model, and whose patient has no case in `dataset` that did."""
    lines = known_lines(dataset, bundle)
    unseen = [case for case in cases if case.line not in lines]
    left_out = len(cases) - len(unseen)
    without = f" once the {left_out} that trained or calibrated this model are left out" if left_out else ""
    require_every_class(unseen, bundle.manifest.classes, f"the cases to evaluate{without}")
    return unseen


def evaluate(
    bundle: Bundle, dataset: Dataset, split: Split | None = None, report: Report = report_nothing
) -> tuple[CohortEvidence, int]:
    """On `split`; by default on `test`, or on all cases where there is none.

    Also gives the number of cases left out because they trained or calibrated this model. The very cases that
    it was cross-validated on get that evidence, in which each was scored by a model that had not seen it.
    """
    bundle.verify()
    chosen = dataset.split(split) if split else dataset.split("test") or list(dataset.cases)
    labelled = cases_of_classes(chosen, bundle.manifest)
    if _cross_validated_on(bundle, labelled):
        return bundle.evidence.cohorts[-1], 0
    unseen = unseen_cases(bundle, dataset, labelled)
    outcomes = score_cases(unseen, bundle, "evaluate", report)
    cohort = cohort_evidence(unseen, outcomes, bundle.manifest, dataset.name, "other_hospital")
    return cohort, len(labelled) - len(unseen)
