"""Runs a model over a data set, through the code and graphs that serve it."""

from dataclasses import dataclass

from isthmus.models.bundle import Bundle
from isthmus.models.training import evaluation
from isthmus.models.training.dataset import Dataset
from isthmus.models.training.run import Report
from isthmus.models.training.splits import patient_groups
from isthmus.models.validation.findings import LeftOut
from isthmus.models.validation.scores import Score


@dataclass(frozen=True)
class Scoring:
    scores: list[Score]
    left_out: LeftOut


def score_dataset(bundle: Bundle, dataset: Dataset, report: Report, cores: int | None = None) -> Scoring:
    """Every case that the model has not seen, whatever its split."""
    manifest = bundle.manifest
    labelled = evaluation.cases_of_classes(dataset.cases, manifest)
    unseen = evaluation.unseen_cases(bundle, dataset, labelled)
    outcomes = evaluation.score_cases(unseen, bundle, f"Scoring with {manifest.version}", report, cores)
    patient_by_line = {case.line: number for number, group in enumerate(patient_groups(unseen)) for case in group}
    scores = [
        evaluation.score_of(case, outcome).model_copy(
            update={"cohort": dataset.name, "patient": patient_by_line[case.line], "scanner": case.scanner}
        )
        for case, outcome in zip(unseen, outcomes, strict=True)
    ]
    return Scoring(scores, LeftOut(seen=len(labelled) - len(unseen), other_labels=len(dataset.cases) - len(labelled)))
