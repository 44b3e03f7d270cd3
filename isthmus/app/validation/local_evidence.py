"""Once a version has been validated on this hospital's cases, that evidence stands before the bundle's own."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from isthmus.app.database import Database
from isthmus.app.validation.tables import Validation
from isthmus.models.bundle import Bundle
from isthmus.models.evidence.summary import CohortEvidence, Evidence

# The largest and not the best, so that trying data sets cannot flatter a model.
_SHOWN = (
    select(Validation.id, Validation.created_at)
    .where(Validation.version == bindparam("version"), Validation.local, Validation.counts_as_evidence)
    .order_by(Validation.cases.desc(), Validation.created_at.desc())
    .limit(1)
)


@dataclass(frozen=True)
class ValidatedBundle(Bundle):
    local: CohortEvidence

    @cached_property
    def evidence(self) -> Evidence:
        """A version that was made here carries the same cohort itself, and it is shown once."""
        own = Bundle(self.folder, self.manifest).evidence.cohorts
        return Evidence(cohorts=[self.local, *(each for each in own if not _same_cases(each, self.local))])


def _same_cases(one: CohortEvidence, other: CohortEvidence) -> bool:
    return one.n == other.n and math.isclose(one.brier.value, other.brier.value, rel_tol=1e-4)


def shown_validation_id(session: Session, version: str) -> int | None:
    return session.scalar(_SHOWN, {"version": version})


def with_local_evidence(database: Database, bundle: Bundle) -> Bundle:
    with database.read() as session:
        shown = session.execute(_SHOWN, {"version": bundle.manifest.version}).first()
    return (shown and _validated(database, bundle.folder, *shown)) or bundle


@lru_cache(maxsize=16)
def _validated(database: Database, folder: Path, validation_id: int, _made_at: datetime) -> Bundle | None:
    """None if the validation has just been deleted."""
    with database.read() as session:
        stored = session.scalar(select(Validation.cohort).filter_by(id=validation_id))
    if stored is None:
        return None
    local = CohortEvidence.model_validate(stored | {"role": "this_hospital"})
    return ValidatedBundle(folder, Bundle.open(folder).manifest, local)
