"""What a version needs before it answers cases, and the way back."""

from pydantic import BaseModel, Field

from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.problems import Problem
from isthmus.app.registry import versions
from isthmus.app.site import Site
from isthmus.app.validation.local_evidence import own_evidence
from isthmus.app.validation.reading import compare_versions, list_validations
from isthmus.app.validation.starting import running_validations
from isthmus.app.wording import p_value
from isthmus.models.bundle import BundleError
from isthmus.models.evidence.summary import Estimate
from isthmus.models.results import NODULE_TASK
from isthmus.models.validation.comparison import Comparison
from isthmus.models.validation.scores import FEWEST_PER_CLASS

ACTIVATE = "activate_model"
SHORTEST_REASON, LONGEST_REASON = 10, 2000
TOO_FEW_CASES = (
    f"It needs held-out evidence with at least {FEWEST_PER_CLASS} cases of each class. "
    "Validate it on a larger data set."
)


class Assessment(BaseModel):
    active: str | None = Field(description="The version that it would replace")
    fewest_per_class: int = FEWEST_PER_CLASS
    obstacles: list[str] = Field(description="Why it cannot be activated now")
    worse: list[str] = Field(description="Where it is significantly worse than the active one; then give a reason")
    comparisons: list[Comparison] = Field(description="With the active version, on cases that both have scored")


def _evidence_aucs(site: Site, version: str) -> list[Estimate]:
    """Of the validations and cohorts that are large enough to count."""
    validated = [each.auc for each in list_validations(site, version) if each.counts_as_evidence]
    return validated + [each.auc for each in own_evidence(versions.stored_bundle(site, version))]


def _worse(site: Site, version: str, active: str, comparisons: list[Comparison]) -> list[str]:
    found = [
        f"On {each.name}, its AUC is {each.auc.first:.3f} against {each.auc.second:.3f} for {active} "
        f"(DeLong's test, {p_value(each.auc.p_value)})."
        for each in comparisons
        if each.auc.first_is_worse
    ]
    if found or any(min(each.cases.values()) >= FEWEST_PER_CLASS for each in comparisons):
        return found
    # Without cases in common there is no paired test, but intervals that lie wholly apart still tell.
    best = max((each.high for each in _evidence_aucs(site, version)), default=1)
    weakest = min((each.low for each in _evidence_aucs(site, active)), default=0)
    apart = f"Its AUC is at most {best:.2f}, while that of {active} is at least {weakest:.2f}, though on other cases."
    return [apart] if best < weakest else []


def assess(site: Site, version: str) -> Assessment:
    row = versions.get_version(site, version)
    active, obstacles = versions.active_version(site, row.task), []
    if row.active:
        return Assessment(active=active, obstacles=[f"{version} is active already."], worse=[], comparisons=[])
    try:
        versions.require_real_or_demo(site, row)
    except Problem as problem:
        obstacles.append(problem.detail)
    if running_validations(site, version, active):
        obstacles.append("A validation is under way. Wait for what it finds, or cancel it.")
    elif not _evidence_aucs(site, version):
        obstacles.append(TOO_FEW_CASES)
    comparisons = compare_versions(site, version, active) if active else []
    worse = _worse(site, version, active, comparisons) if active else []
    return Assessment(active=active, obstacles=obstacles, worse=worse, comparisons=comparisons)


def require_fit_to_serve(site: Site, version: str, reason: str) -> Assessment:
    assessment = assess(site, version)
    if assessment.obstacles:
        raise Problem(409, " ".join(assessment.obstacles))
    if assessment.worse and len(reason) < SHORTEST_REASON:
        raise Problem(
            409,
            f"{version} is significantly worse than the active version. {' '.join(assessment.worse)} "
            f"To activate it all the same, give a written reason of at least {SHORTEST_REASON} characters.",
        )
    return assessment


def start_activation(site: Site, version: str, reason: str = "", *, by: str = "") -> ChoreView:
    """A worker runs the self-test, checks again, and only then switches."""
    reason = " ".join(reason.split())
    if len(reason) > LONGEST_REASON or "\0" in reason:
        raise Problem(422, f"A reason is text of at most {LONGEST_REASON:,} characters.")
    require_fit_to_serve(site, version, reason)
    return queue.start(
        site,
        ACTIVATE,
        {"version": version, "reason": reason},
        title=f"Self-test and activate {version}",
        subject=f"model:{version}",
        link=f"/admin/models/{version}",
        started_by=by,
    )


def roll_back(site: Site, version: str, *, by: str = "") -> str | None:
    """Return at once to what the active `version` replaced, which has served before. That may be no model at all.

    Naming the version keeps a second click from going back a second step.
    """
    row = versions.get_version(site, version)
    if not row.active:
        raise Problem(409, f"{version} is not active, so there is nothing to roll back.")
    if row.replaced:
        versions.require_real_or_demo(site, versions.get_version(site, row.replaced))
        try:
            versions.stored_bundle(site, row.replaced).verify()
        except BundleError as error:
            raise Problem(409, f"{row.replaced} cannot be used. {error}") from None
    elif row.task == NODULE_TASK:
        raise Problem(409, f"{version} replaced no other version, and ultrasound cannot be read without one.")
    with site.database.write() as session:
        rows = versions.locked_versions(session, row.task)
        if not rows[version].active:
            raise Problem(409, "The active version has just changed. Look again.")
        versions.switch(session, rows[version], rows[row.replaced] if row.replaced else None)
        versions.note(session, version, "rolled_back", by, f"Back to {row.replaced or 'no model'}")
        if row.replaced:
            versions.note(session, row.replaced, "activated", by, f"By rolling back {version}")
    return row.replaced


def retire(site: Site, version: str, *, by: str = "") -> None:
    """Set a candidate aside. It can still be activated later."""
    with site.database.write() as session:
        row = versions.locked_versions(session, versions.get_version(site, version).task)[version]
        if row.state != "candidate":
            raise Problem(409, f"{version} is {row.state}, and only a candidate can be set aside.")
        versions.switch(session, row, None)
        versions.note(session, version, "retired", by)
