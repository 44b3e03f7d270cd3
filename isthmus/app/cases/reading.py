"""Read cases. A client sees only its own; to it, another's case does not exist."""

import re
from pathlib import Path

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.tables import Case, Input, StoredResult
from isthmus.app.cases.views import CaseView, InputView, case_status
from isthmus.app.jobs.tables import UNFINISHED, Job
from isthmus.app.own_reads.hiding import hides_opinions, require_own_read
from isthmus.app.patients.tables import Patient
from isthmus.app.problems import Problem
from isthmus.app.registry.prevalence import read_prevalence
from isthmus.app.site import Site
from isthmus.models.analysis import parse_result

CASE_ID = re.compile("[0-9a-f]{32}")
_TELLING_PICTURES = ("heat", "tile-")  # Heat maps, and the tiles of a slide that a model chose.

# Built once, since building a statement takes longer than running it.
_CASE = select(Case).where(Case.id == bindparam("case_id"))
_JOB_STATES = select(Job.state).where(Job.case_id == bindparam("case_id"), Job.pictures_for.is_(None)).distinct()
_JOBS_AND_RESULTS = (
    select(Input.id, Input.name, Input.kind, Input.sha256, Input.identity, Job.state, Job.progress, Job.error)
    .add_columns(Input.after_signing, StoredResult.job_id, StoredResult.content)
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


def require_input(session: Session, case_id: str, input_id: int) -> Input:
    found = session.get(Input, input_id)
    if not found or found.case_id != case_id:
        raise Problem(404, "The case has no such input.")
    return found


def files_url(case_id: str, result_id: int) -> str:
    return f"/api/v1/cases/{case_id}/results/{result_id}/files/"


def get_case(site: Site, caller: Caller, case_id: str) -> CaseView:
    with site.database.read() as session:
        return read_case(session, caller, require_case(session, caller, case_id))


def get_finished_case(site: Site, caller: Caller, case_id: str) -> CaseView | None:
    """None, and cheaply so, while any of its jobs is still to end."""
    with site.database.read() as session:
        case = require_case(session, caller, case_id)
        states = session.scalars(_JOB_STATES, {"case_id": case_id})
        return None if set(states).intersection(UNFINISHED) else read_case(session, caller, case)


def read_case(session: Session, caller: Caller, case: Case) -> CaseView:
    rows = session.execute(_JOBS_AND_RESULTS, {"case_id": case.id}).all()
    prevalence = read_prevalence(session)
    inputs = [
        InputView(
            id=row.id,
            file=row.name,
            kind=row.kind,
            sha256=row.sha256,
            identity=row.identity,
            after_signing=row.after_signing,
            status=row.state,
            progress=row.progress,
            error=row.error,
            result_id=row.job_id,
            files_url=row.job_id and files_url(case.id, row.job_id),
            result=row.content and parse_result(row.content).at_prevalence(prevalence),
        )
        for row in {row.id: row for row in rows}.values()  # The newest job of each input.
    ]
    status = case_status([each.status for each in inputs])
    patient = session.get(Patient, case.patient_id) if case.patient_id else None
    hidden = hides_opinions(session, caller, case.id)
    return CaseView(
        **header_of(case, patient, caller), status=status, opinions_hidden=hidden, labs=case.labs, inputs=inputs
    )


def header_of(case: Case, patient: Patient | None, caller: Caller) -> dict:
    header = {
        "id": case.id,
        "created_at": case.created_at,
        "created_by": case.owner_name,
        "simulated": case.simulated,
        "state": case.state,
        "exam_date": case.exam_date,
        "exam_date_assumed": case.exam_date_assumed,
    }
    if not caller.may("physician"):
        # Or a client could look a patient up by sending their ID. Even a conflict tells that the ID is known.
        return header | {"hold": None if case.hold == "conflict" else case.hold}
    return header | {"hold": case.hold, "patient": patient, "identity": case.identity, "age_years": case.age_years}


def derived_file(site: Site, caller: Caller, case_id: str, result_id: int, name: str) -> Path:
    """A picture that a result names."""
    with site.database.read() as session:
        require_case(session, caller, case_id)
        if name.lower().startswith(_TELLING_PICTURES):
            require_own_read(session, caller, case_id)
        attempt = session.scalar(
            select(Job.attempts).where(Job.id == result_id, Job.case_id == case_id, Job.state == "done")
        )
    if attempt and re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        path = site.storage.derived_folder(case_id, job_id=result_id, attempt=attempt) / name
        if path.is_file():
            return path
    raise Problem(404, "The case has no such result, or the result no such picture.")
