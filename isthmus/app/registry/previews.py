"""Which of the site's recent inputs a candidate would put into another zone. No result changes."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime

from pydantic import BaseModel, Field
from sqlalchemy import Row, delete, func, select

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.tables import Case, Input, StoredResult
from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.jobs.tables import Job
from isthmus.app.own_reads.hiding import counted_in_totals, hidden_among
from isthmus.app.problems import Problem
from isthmus.app.registry.tables import PreviewedInput
from isthmus.app.registry.versions import get_version, locked_versions
from isthmus.app.site import Site
from isthmus.models.analysis import MODALITIES
from isthmus.models.tasks.catalogue import TASKS

PREVIEW = "preview_model"
USUAL_INPUTS, USUAL_SLOW_INPUTS, MOST_INPUTS = 200, 10, 2000
FEWEST_HIDDEN_TO_COUNT = 10  # Totals over fewer unread cases would give their opinions away.


class Change(BaseModel):
    case_id: str
    input_id: int
    position: int = Field(description="Of the input in its case, from 0")
    exam_date: date
    before: str
    after: str


class Preview(BaseModel):
    against: str | None = Field(description="The version that was active")
    created_at: datetime
    inputs: int
    counts: dict[str, dict[str, int]] = Field(description="By zone or likeliest class: before, then after")
    changes: list[Change] = Field(description="Newest first")
    hidden: int = Field(description="Inputs that are not listed, because the caller has yet to read their cases")


def usual_inputs(task: str) -> int:
    return USUAL_SLOW_INPUTS if MODALITIES[TASKS[task].kind].slow else USUAL_INPUTS


def recent_inputs(site: Site, task: str, limit: int) -> list[Row]:
    """Each with its current result and that run's options. Simulated cases count only in the demo."""
    newest_job = select(func.max(Job.id)).where(Job.input_id == Input.id).correlate(Input).scalar_subquery()
    query = (
        select(Input, Case.labs, Case.age_years, Job.options, StoredResult.models, StoredResult.content)
        .join_from(Input, Case)
        .join(Job, Job.id == newest_job)
        .join(StoredResult)
        .where(Input.kind == TASKS[task].kind, StoredResult.outcome != "unreadable")
        .where(Case.hold.is_distinct_from("split"))  # Its files count with its parts.
        .order_by(Input.id.desc())
        .limit(limit)
    )
    with site.database.read() as session:
        return list(session.execute(query if site.is_demo else query.where(~Case.simulated)))


def start_preview(site: Site, version: str, inputs: int | None = None, *, by: str = "") -> ChoreView:
    row = get_version(site, version)
    inputs = usual_inputs(row.task) if inputs is None else inputs
    if row.active:
        raise Problem(409, f"{version} is active already, so it would change nothing.")
    if not 0 < inputs <= MOST_INPUTS:
        raise Problem(422, f"A preview takes from 1 to {MOST_INPUTS:,} recent inputs.")
    if not recent_inputs(site, row.task, 1):
        raise Problem(409, f"This site has no {TASKS[row.task].kind} case yet to try it on.")
    arguments, title = {"version": version, "inputs": inputs}, f"Try {version} on recent cases"
    subject, link = f"model:{version}", f"/admin/models/{version}"
    return queue.start(site, PREVIEW, arguments, title=title, subject=subject, link=link, started_by=by)


def record_preview(site: Site, version: str, against: str | None, verdicts: Mapping[int, tuple[str, str]]) -> None:
    """`verdicts` are before and after, by input. An input that has been erased meanwhile is left out."""
    task = get_version(site, version).task
    with site.database.write() as session:
        locked_versions(session, task)
        session.execute(delete(PreviewedInput).filter_by(version=version))
        for input_id in session.scalars(
            select(Input.id).where(Input.id.in_(verdicts)).with_for_update(read=True)
        ).all():
            before, after = verdicts[input_id]
            session.add(PreviewedInput(version=version, input_id=input_id, against=against, before=before, after=after))


def get_preview(site: Site, caller: Caller | None, version: str) -> Preview:
    if preview := find_preview(site, caller, version):
        return preview
    raise Problem(404, "This version has not been tried on recent cases.")


def find_preview(site: Site, caller: Caller | None, version: str) -> Preview | None:
    """With no caller it is for whoever runs the installation, who reads no case."""
    query = (
        select(PreviewedInput.__table__, Input.case_id, Input.position, Case.exam_date)
        .join_from(PreviewedInput, Input)
        .join(Case)
        .where(PreviewedInput.version == get_version(site, version).version)
        .order_by(Input.id.desc())
    )
    with site.database.read() as session:
        rows = session.execute(query.add_columns(counted_in_totals(session, Input.case_id).label("counts"))).all()
        hidden = hidden_among(session, caller, {row.case_id for row in rows}) if caller else set()
    if not rows:
        return None
    shown = [row for row in rows if row.case_id not in hidden]
    unlisted = [row for row in rows if row.case_id in hidden and row.counts]
    counted = shown + unlisted if len({row.case_id for row in unlisted}) >= FEWEST_HIDDEN_TO_COUNT else shown
    return Preview(
        against=rows[0].against,
        created_at=rows[0].created_at,
        inputs=len(rows),
        counts={b: Counter(row.after for row in counted if row.before == b) for b in {row.before for row in counted}},
        changes=[Change.model_validate(row, from_attributes=True) for row in shown if row.before != row.after],
        hidden=len(rows) - len(shown),
    )
