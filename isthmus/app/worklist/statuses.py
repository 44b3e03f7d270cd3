"""`cases.views.case_status` in SQL, to filter by."""

from sqlalchemy import ColumnElement, and_, exists, select
from sqlalchemy.orm import aliased

from isthmus.app.cases.tables import Case
from isthmus.app.jobs.tables import UNFINISHED, Job, JobState

_newer = aliased(Job)
_CURRENT = (Job.input_id.is_not(None), ~exists().where(_newer.input_id == Job.input_id, _newer.id > Job.id))


def has_status(status: JobState) -> ColumnElement[bool]:
    return {
        "queued": _all_are("queued"),
        "running": and_(_some_are(*UNFINISHED), _some_are_not("queued")),
        "done": and_(~_some_are(*UNFINISHED), _some_are_not("failed")),
        "failed": _all_are("failed"),
    }[status]


def _some_are(*states: JobState) -> ColumnElement[bool]:
    """It starts from the jobs, since few are in any state but done."""
    return Case.id.in_(select(Job.case_id).where(Job.state.in_(states), *_CURRENT))


def _some_are_not(state: JobState) -> ColumnElement[bool]:
    return exists().where(Job.case_id == Case.id, Job.state != state, *_CURRENT)


def _all_are(state: JobState) -> ColumnElement[bool]:
    return and_(_some_are(state), ~_some_are_not(state))
