"""What a model made of labelled cases. Cases go by fingerprint, since a file's name can name a patient."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from isthmus.models.bundle import SCORES, Bundle, Manifest
from isthmus.models.evidence.cohort import Outcome, summarise_cohort
from isthmus.models.evidence.summary import CohortEvidence, CohortRole, Stored

# With fewer held-out cases of a class, figures neither promote a version nor reach a physician.
FEWEST_PER_CLASS = 10

_OWN_COLUMNS = ("case", "cohort", "split", "label", "status", "zone")


class Score(Stored):
    fingerprint: str
    cohort: str
    split: str | None
    label: str
    outcome: Outcome
    patient: int | None = Field(None, description="Equal for one patient's cases within a validation")
    scanner: str | None = None


def labels_of(scores: Sequence[Score], classes: Sequence[str]) -> np.ndarray:
    return np.array([classes.index(each.label) for each in scores], dtype=int)


def rarest_class_cases(scores: Sequence[Score], classes: Sequence[str]) -> int:
    return int(np.bincount(labels_of(scores, classes), minlength=len(classes)).min())


def summarise(scores: Sequence[Score], manifest: Manifest, name: str, role: CohortRole) -> CohortEvidence:
    return summarise_cohort(
        labels_of(scores, manifest.classes),
        [each.outcome for each in scores],
        name=name,
        role=role,
        classes=manifest.classes,
        priors=manifest.priors,
        positive_class=manifest.positive_class,
    )


def write_scores(folder: Path, scores: Sequence[Score], classes: Sequence[str]) -> None:
    measures = sorted({name for each in scores for name in each.outcome.measures})
    with (folder / SCORES).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_OWN_COLUMNS, *(f"p_{label}" for label in classes), *measures])
        for each in scores:
            outcome = each.outcome
            probabilities = outcome.probabilities or [math.nan] * len(classes)
            described = each.fingerprint, each.cohort, each.split, classes.index(each.label), outcome.status
            writer.writerow([*described, outcome.zone, *probabilities, *map(outcome.measures.get, measures)])


def _score(row: Mapping[str, str], classes: Sequence[str]) -> Score:
    columns = [f"p_{label}" for label in classes]
    outcome: dict[str, Any] = {
        "status": row["status"],
        "zone": row["zone"] or None,
        "probabilities": [row[column] for column in columns] if row["status"] == "ok" else None,
        "measures": {name: cell for name, cell in row.items() if cell and name not in (*_OWN_COLUMNS, *columns)},
    }
    label = classes[int(row["label"])]
    return Score(fingerprint=row["case"], cohort=row["cohort"], split=row["split"], label=label, outcome=outcome)


def read_scores(bundle: Bundle) -> list[Score]:
    with (bundle.folder / SCORES).open(newline="", encoding="utf-8") as file:
        return [_score(row, bundle.manifest.classes) for row in csv.DictReader(file)]


def scores_by_cohort(bundle: Bundle) -> list[tuple[CohortEvidence, list[Score]]]:
    """The rows behind each of a bundle's cohorts, which is named after its sources and its method."""
    scores, found = read_scores(bundle), []
    for cohort in bundle.evidence.cohorts:
        split = "train" if cohort.name.endswith(" cross-validation") else "test"
        own = [each for each in scores if each.split == split and f", {each.cohort}, " in f", {cohort.name}, "]
        if len(own) == cohort.n:
            found.append((cohort, own))
    return found
