"""Read a whole exam. Categories, advice and opinions are worked out each time, from what is stored."""

from collections.abc import Callable
from functools import cache, partial

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import read_case, require_case
from isthmus.app.cases.tables import Case
from isthmus.app.cases.views import CaseView
from isthmus.app.exams.neck import Neck
from isthmus.app.exams.views import ExamView
from isthmus.app.labs.ranges import get_ranges
from isthmus.app.nodules.findings import group, proposal
from isthmus.app.nodules.reading import judge_with, no_opinion, read_nodule, read_view
from isthmus.app.nodules.tables import Nodule
from isthmus.app.patients.ages import patient_for_models
from isthmus.app.registry.versions import bundle_of
from isthmus.app.site import Site
from isthmus.models.guidelines.lab_flags import ADULT_YEARS, flags_for
from isthmus.models.guidelines.plan import Scored, plan_for

_NODULES = select(Nodule).where(Nodule.case_id == bindparam("case_id")).order_by(Nodule.number)


def nodules_of(session: Session, case: Case, results: Callable[[], CaseView]) -> list[Nodule]:
    """Until the case has had a nodule, this may be a proposed one that is not stored."""
    if case.grouped:
        return list(session.scalars(_NODULES, {"case_id": case.id}))
    proposed = proposal(results())
    return [proposed] if proposed else []


def get_exam(site: Site, caller: Caller, case_id: str) -> tuple[CaseView, ExamView]:
    """The case as well, from the same results."""
    with site.database.read() as session:
        # The revision is read first: an edit that lands meanwhile then makes the caller's next one fail.
        case = require_case(session, caller, case_id)
        results = read_case(session, caller, case)
        return results, read_exam(site, session, case, results)


def read_exam(site: Site, session: Session, case: Case, results: CaseView, *, hide_opinions: bool = False) -> ExamView:
    """With `hide_opinions`, nothing in the exam tells what the model thinks."""
    hide_opinions |= results.opinions_hidden
    labs = results.labs
    age = patient_for_models(case).age_years
    child = age is not None and age < ADULT_YEARS
    judge = no_opinion if hide_opinions or child else judge_with(cache(partial(bundle_of, site)))

    rows = nodules_of(session, case, lambda: results)
    grouping = group(results, rows)
    nodules = [read_nodule(row, grouping.by_nodule[row.number], judge, child=child) for row in rows]
    neck = Neck.model_validate(case.neck or {})
    return ExamView(
        case_id=case.id,
        revision=case.revision,
        state=case.state,
        edited_by=case.edited_by,
        child=child,
        opinions_hidden=hide_opinions,
        nodules=nodules,
        ungrouped=[read_view(each, judge) for each in grouping.loose],
        neck=neck,
        plan=plan_for(
            [Scored(number=each.number, acr=each.guidelines.acr, size_mm=each.confirmed_mm) for each in nodules],
            suspicious_node=neck.finding == "suspicious",
            low_tsh=bool(labs and any(flag.code == "tsh_low" for flag in flags_for(labs, get_ranges(site)))),
            child=child,
        ),
    )
