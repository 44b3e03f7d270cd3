"""Store, relabel and delete validations."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select, update

from isthmus.app.database import now
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import get_version, locked_versions, note, stored_bundle
from isthmus.app.site import Site
from isthmus.app.validation.local_evidence import own_evidence, shown_validation
from isthmus.app.validation.reading import require_validation
from isthmus.app.validation.tables import Validation
from isthmus.models.bundle import Manifest
from isthmus.models.validation.findings import LeftOut, find
from isthmus.models.validation.scores import FEWEST_PER_CLASS, Score, summarise


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a validation's cases come from."""

    dataset_id: int
    dataset_name: str
    local: bool
    simulated: bool


def record_validation(
    site: Site, manifest: Manifest, scores: Sequence[Score], left_out: LeftOut, origin: Origin, by: str
) -> int:
    """It takes the place of an earlier one of this version on this data set."""
    cohort = summarise(scores, manifest, origin.dataset_name, "other_hospital")
    enough = cohort.rarest_class_cases >= FEWEST_PER_CLASS
    columns = vars(origin) | {
        "version": manifest.version,
        "counts_as_evidence": enough and (manifest.simulated or not origin.simulated),
        "cases": cohort.n,
        "auc": cohort.auc.model_dump(),
        "cohort": cohort.model_dump(mode="json"),
        "findings": find(scores, manifest, left_out).model_dump(mode="json"),
        "scores": [each.model_dump(mode="json") for each in scores],
        "created_at": now(),
    }
    with site.database.write() as session:
        locked_versions(session, manifest.task)
        earlier = select(Validation.id).filter_by(version=manifest.version, dataset_id=origin.dataset_id)
        row = session.merge(Validation(id=session.scalar(earlier), **columns))
        session.execute(update(Validation).filter_by(dataset_id=origin.dataset_id).values(local=origin.local))
        note(session, manifest.version, "validated", by, _in_words(row))
    return row.id


def _in_words(row: Validation) -> str:
    return f"AUC {row.auc['value']:.2f} on {row.cases:,} cases of {row.dataset_name}"


def set_local(site: Site, validation_id: int, local: bool) -> None:
    """It is a fact about the cases, so it holds for every validation on the same data set."""
    with site.database.write() as session:
        dataset_id = require_validation(session, validation_id).dataset_id
        session.execute(update(Validation).filter_by(dataset_id=dataset_id).values(local=local))


def delete_validation(site: Site, validation_id: int, by: str) -> None:
    """The version's history keeps what it had found."""
    with site.database.write() as session:
        row = require_validation(session, validation_id)
        note(session, row.version, "validation_deleted", by, _in_words(row))
        session.delete(row)
        bundle, has_served = stored_bundle(site, row.version), get_version(site, row.version).activated_at
        if has_served and not (own_evidence(bundle) or shown_validation(session, bundle)):
            raise Problem(409, f"This is the only evidence behind the results of {row.version}, so it stays.")
