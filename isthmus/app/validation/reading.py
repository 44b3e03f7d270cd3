"""Read validations, and compare two versions by them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.chores.queue import MAX_ID
from isthmus.app.problems import Problem
from isthmus.app.registry.prevalence import read_prevalence
from isthmus.app.registry.versions import get_version, list_versions, stored_bundle
from isthmus.app.site import Site
from isthmus.app.validation.local_evidence import cohort_of, shown_validation
from isthmus.app.validation.tables import Validation
from isthmus.app.validation.views import ValidationSummary, ValidationView
from isthmus.models.evidence.decision import decision_curve
from isthmus.models.validation.comparison import Comparison, Scored, compare
from isthmus.models.validation.scores import Score, scores_by_cohort


def require_validation(session: Session, validation_id: int) -> Validation:
    row = session.get(Validation, validation_id) if 0 < validation_id <= MAX_ID else None
    if not row:
        raise Problem(404, "There is no such validation.")
    return row


def list_validations(site: Site, version: str | None = None) -> list[ValidationSummary]:
    """Newest first."""
    query = select(Validation).order_by(Validation.created_at.desc())
    if version is not None:
        query = query.filter_by(version=get_version(site, version).version)
    with site.database.read() as session:
        return [ValidationSummary.model_validate(row) for row in session.scalars(query)]


def local_validations(site: Site) -> dict[str, ValidationSummary]:
    """By version: the one that physicians see as this hospital's."""
    bundles = {row.version: stored_bundle(site, row.version) for row in list_versions(site)}
    with site.database.read() as session:
        shown = {version: shown_validation(session, bundle) for version, bundle in bundles.items()}
    return {version: get_summary(site, each.id) for version, each in shown.items() if each and each.local}


def get_summary(site: Site, validation_id: int) -> ValidationSummary:
    with site.database.read() as session:
        return ValidationSummary.model_validate(require_validation(session, validation_id))


def get_validation(site: Site, validation_id: int) -> ValidationView:
    with site.database.read() as session:
        row = require_validation(session, validation_id)
        cohort, bundle = cohort_of(row.cohort, row.local), stored_bundle(site, row.version)
        manifest, shown, curve = bundle.manifest, shown_validation(session, bundle), None
        if (positive := manifest.positive_class) and (trained_at := manifest.cohort_prevalence):
            prevalence = read_prevalence(session).get(manifest.task, trained_at)
            curve = decision_curve(cohort.classes[positive].roc, cohort_prevalence=trained_at, prevalence=prevalence)
        return ValidationView(
            **dict(ValidationSummary.model_validate(row)),
            shown_to_physicians=shown is not None and shown.id == row.id,
            cohort=cohort,
            findings=row.findings,
            decision_curve=curve,
        )


def scores_of(site: Site, validation_id: int) -> list[Score]:
    with site.database.read() as session:
        return [Score.model_validate(each) for each in require_validation(session, validation_id).scores]


def _held_out_sets(site: Site, version: str) -> list[tuple[str, list[Score]]]:
    """Its validations, the local ones first; then the cohorts in its bundle that those do not cover."""
    bundle = stored_bundle(site, version)
    validations = [each for each in list_validations(site, version) if bundle.manifest.simulated or not each.simulated]
    sets = [(each.dataset_name, scores_of(site, each.id)) for each in sorted(validations, key=lambda v: not v.local)]
    covered = {(each.fingerprint, each.label) for _, scores in sets for each in scores}
    return sets + [
        (cohort.name, scores)
        for cohort, scores in scores_by_cohort(bundle)
        if any((each.fingerprint, each.label) not in covered for each in scores)
    ]


def compare_versions(site: Site, first: str, second: str) -> list[Comparison]:
    """One for each set of the first version's held-out cases that the second has scored too."""
    ours, theirs = stored_bundle(site, first).manifest, stored_bundle(site, second).manifest
    if first == second or ours.task != theirs.task:
        raise Problem(422, "Choose two different versions of one task.")
    other = Scored(theirs, [each for _, scores in _held_out_sets(site, second) for each in scores])
    found = (compare(name, Scored(ours, scores), other) for name, scores in _held_out_sets(site, first))
    return [each for each in found if each]
