"""Read cases. A client sees only its own; to it, another's case does not exist."""

import re
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Row, bindparam, literal, select, tuple_
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.tables import Case, Input, StoredResult
from isthmus.app.cases.views import CasePage, CaseSummary, CaseView, InputView, case_status
from isthmus.app.database import UtcTime
from isthmus.app.jobs.tables import UNFINISHED, Job
from isthmus.app.problems import Problem
from isthmus.app.registry.prevalence import read_prevalence
from isthmus.app.site import Site
from isthmus.models.analysis import parse_result

CASE_ID = re.compile("[0-9a-f]{32}")
CURSOR_TIME = "%Y%m%d%H%M%S%f"

# Built once, since building a statement takes longer than running it.
_CASE = select(Case).where(Case.id == bindparam("case_id"))
_JOB_STATES = select(Job.state).where(Job.case_id == bindparam("case_id")).distinct()
_JOBS_AND_RESULTS = (
    select(Input.id, Input.name, Input.kind, Input.sha256, Job.state, Job.progress, Job.error)
    .add_columns(StoredResult.job_id, StoredResult.content)
    .join_from(Input, Job, Job.input_id == Input.id)
    .outerjoin(StoredResult, StoredResult.job_id == Job.id)
    .where(Input.case_id == bindparam("case_id"))
    .order_by(Input.position, Job.id)
)


def require_case(session: Session, caller: Caller, case_id: str) -> Case:
    case = session.scalar(_CASE, {"case_id": case_id}) if CASE_ID.fullmatch(case_id) else None
    if not case or not (caller.may("physician") or case.owner_id == caller.id):
        raise Problem(404, "There is no such case.")
    return case


def get_case(site: Site, caller: Caller, case_id: str) -> CaseView:
    with site.database.read() as session:
        return _view(session, require_case(session, caller, case_id))


def get_finished_case(site: Site, caller: Caller, case_id: str) -> CaseView | None:
    """None, and cheaply so, while any of its jobs is still to end."""
    with site.database.read() as session:
        case = require_case(session, caller, case_id)
        states = session.scalars(_JOB_STATES, {"case_id": case_id})
        return None if set(states).intersection(UNFINISHED) else _view(session, case)


def _view(session: Session, case: Case) -> CaseView:
    rows = session.execute(_JOBS_AND_RESULTS, {"case_id": case.id}).all()
    prevalence = read_prevalence(session)
    inputs = [
        InputView(
            id=row.id,
            file=row.name,
            kind=row.kind,
            sha256=row.sha256,
            status=row.state,
            progress=row.progress,
            error=row.error,
            result_id=row.job_id,
            files_url=row.job_id and f"/api/v1/cases/{case.id}/results/{row.job_id}/files/",
            result=row.content and parse_result(row.content).at_prevalence(prevalence),
        )
        for row in {row.id: row for row in rows}.values()  # The newest job of each input.
    ]
    status = case_status([each.status for each in inputs])
    return CaseView(**_header(case), status=status, labs=case.labs, inputs=inputs)


def _header(case: Case) -> dict:
    return {
        "id": case.id,
        "created_at": case.created_at,
        "created_by": case.owner_name,
        "simulated": case.simulated,
    }


def list_cases(site: Site, caller: Caller, *, cursor: str | None = None, limit: int = 50) -> CasePage:
    query = select(Case).order_by(Case.created_at.desc(), Case.id.desc()).limit(limit + 1)
    if not caller.may("physician"):
        query = query.where(Case.owner_id == caller.id)
    if cursor:
        created_at, case_id = _read_cursor(cursor)
        query = query.where(tuple_(Case.created_at, Case.id) < tuple_(literal(created_at, UtcTime), case_id))
    with site.database.read() as session:
        found = session.scalars(query).all()
        cases = found[:limit]
        newest_jobs: dict[str, dict[int, Row]] = defaultdict(dict)
        for row in session.execute(
            select(Input.case_id, Input.id, Input.name, Job.state, StoredResult.outcome)
            .join_from(Input, Job, Job.input_id == Input.id)
            .outerjoin(StoredResult, StoredResult.job_id == Job.id)
            .where(Input.case_id.in_([case.id for case in cases]))
            .order_by(Input.position, Job.id)
        ):
            newest_jobs[row.case_id][row.id] = row
    return CasePage(
        cases=[_summary(case, list(newest_jobs[case.id].values())) for case in cases],
        next_cursor=f"{cases[-1].created_at:{CURSOR_TIME}}-{cases[-1].id}" if len(found) > limit else None,
    )


def _read_cursor(cursor: str) -> tuple[datetime, str]:
    time, _, case_id = cursor.partition("-")
    try:
        if CASE_ID.fullmatch(case_id):
            return datetime.strptime(time, CURSOR_TIME).replace(tzinfo=UTC), case_id
    except ValueError:
        pass
    raise Problem(422, "The cursor is not one that a list gave as `next_cursor`.")


def _summary(case: Case, jobs: list[Row]) -> CaseSummary:
    return CaseSummary(
        **_header(case),
        status=case_status([job.state for job in jobs]),
        first_file=jobs[0].name,
        input_count=len(jobs),
        outcomes=Counter(job.outcome for job in jobs if job.outcome),
    )


def derived_file(site: Site, caller: Caller, case_id: str, result_id: int, name: str) -> Path:
    """A picture that a result names."""
    with site.database.read() as session:
        require_case(session, caller, case_id)
        attempt = session.scalar(
            select(Job.attempts).where(Job.id == result_id, Job.case_id == case_id, Job.state == "done")
        )
    if attempt and re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        path = site.storage.derived_folder(case_id, job_id=result_id, attempt=attempt) / name
        if path.is_file():
            return path
    raise Problem(404, "The case has no such result, or the result no such picture.")
