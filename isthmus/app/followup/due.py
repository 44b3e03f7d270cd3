"""The list of follow-ups, the longest overdue first."""

from datetime import date, timedelta
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import literal, select, tuple_

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import Case
from isthmus.app.cases.views import CaseSummary
from isthmus.app.database import now
from isthmus.app.followup.schedule import IS_ULTRASOUND_EXAM, reschedule
from isthmus.app.followup.tables import FollowUp
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.worklist.cursors import cursor_at, read_cursor
from isthmus.app.worklist.listing import summaries

USUAL_DAYS = 30
MOST_DAYS = 3660


class Due(BaseModel):
    case: CaseSummary = Field(description="The signed exam that calls for it")
    due_on: date
    overdue: bool
    reasons: list[str]
    newer_case_id: str | None = Field(description="A later ultrasound of the patient, which is not signed yet")


class DuePage(BaseModel):
    follow_ups: list[Due]
    next_cursor: str | None


class Closing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    because: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00]*$")
    ] = Field(description="Such as: operated, or followed elsewhere")


def list_due(
    site: Site, caller: Caller, *, within_days: int = USUAL_DAYS, cursor: str | None = None, limit: int = 50
) -> DuePage:
    caller.require("physician")
    today = now().date()
    query = select(FollowUp).where(FollowUp.closed_at.is_(None), FollowUp.due_on <= today + timedelta(within_days))
    if cursor:
        after, last_id = read_cursor(cursor)
        query = query.where(tuple_(FollowUp.due_on, FollowUp.case_id) > tuple_(literal(after.date()), last_id))
    with site.database.read() as session:
        found = session.scalars(query.order_by(FollowUp.due_on, FollowUp.case_id).limit(limit + 1)).all()
        rows = found[:limit]
        cases = summaries(session, caller, [each.case_id for each in rows])
        patients = [each.patient.id for each in cases if each.patient]
        exams = select(Case).where(Case.patient_id.in_(patients), IS_ULTRASOUND_EXAM)
        newest = {each.patient_id: each.id for each in session.scalars(exams.order_by(Case.exam_date, Case.created_at))}
    return DuePage(
        follow_ups=[
            Due(
                case=case,
                due_on=row.due_on,
                overdue=row.due_on < today,
                reasons=row.reasons,
                newer_case_id=newer if case.patient and (newer := newest.get(case.patient.id)) != case.id else None,
            )
            for row, case in zip(rows, cases, strict=True)
        ],
        next_cursor=cursor_at(rows[-1].due_on, rows[-1].case_id) if len(found) > limit else None,
    )


def set_closed(site: Site, caller: Caller, case_id: str, closing: Closing | None) -> None:
    """Take a follow-up off the list or, with None, put it back."""
    caller.require("physician")
    with site.database.write() as session:
        case = require_case(session, caller, case_id)
        if not (row := session.get(FollowUp, case.id, with_for_update=True)):
            raise Problem(404, "This case calls for no follow-up.")
        if not closing:
            session.delete(row)
            reschedule(site, session, caller, case)
        elif row.closed_at:
            raise Problem(409, f"{row.closed_by} has closed this follow-up already: {row.closed_because}")
        else:
            row.closed_at, row.closed_by, row.closed_because = now(), caller.name, closing.because
