"""Once a version has been validated on this hospital's cases, that evidence stands before the bundle's own."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import Row, bindparam, select
from sqlalchemy.orm import Session

from isthmus.app.database import Database
from isthmus.app.validation.tables import Validation
from isthmus.models.bundle import Bundle
from isthmus.models.evidence.summary import CohortEvidence, Evidence
from isthmus.models.validation.scores import FEWEST_PER_CLASS

# The largest and not the best, so that trying data sets cannot flatter a model.
_FOREMOST = (
    select(Validation.id, Validation.local, Validation.created_at)
    .where(Validation.version == bindparam("version"), Validation.counts_as_evidence)
    .order_by(Validation.local.desc(), Validation.cases.desc(), Validation.created_at.desc())
    .limit(1)
)


@dataclass(frozen=True)
class ValidatedBundle(Bundle):
    validated: CohortEvidence

    @cached_property
    def evidence(self) -> Evidence:
        """A version that was made here carries the same cohort itself, and it is shown once."""
        own = Bundle(self.folder, self.manifest).evidence.cohorts
        return Evidence(cohorts=[self.validated, *(each for each in own if not _same_cases(each, self.validated))])


def _same_cases(one: CohortEvidence, other: CohortEvidence) -> bool:
    return one.n == other.n and math.isclose(one.brier.value, other.brier.value, rel_tol=1e-4)


def own_evidence(bundle: Bundle) -> list[CohortEvidence]:
    """The bundle's cohorts that are large enough to count."""
    return [each for each in bundle.evidence.cohorts if each.rarest_class_cases >= FEWEST_PER_CLASS]


def shown_validation(session: Session, bundle: Bundle) -> Row | None:
    """One from elsewhere is shown only where a number would otherwise come with no evidence."""
    found = session.execute(_FOREMOST, {"version": bundle.manifest.version}).first()
    return found if found and (found.local or not own_evidence(bundle)) else None


def with_local_evidence(database: Database, bundle: Bundle) -> Bundle:
    with database.read() as session:
        shown = shown_validation(session, bundle)
    return (shown and _validated(database, bundle.folder, *shown)) or bundle


@lru_cache(maxsize=16)
def _validated(database: Database, folder: Path, validation_id: int, local: bool, _made_at: datetime) -> Bundle | None:
    """None if the validation has just been deleted."""
    with database.read() as session:
        stored = session.scalar(select(Validation.cohort).filter_by(id=validation_id))
    return ValidatedBundle(folder, Bundle.open(folder).manifest, cohort_of(stored, local)) if stored else None


def cohort_of(stored: dict[str, Any], local: bool) -> CohortEvidence:
    return CohortEvidence.model_validate(stored | {"role": "this_hospital"} if local else stored)
