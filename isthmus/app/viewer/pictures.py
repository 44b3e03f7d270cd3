"""Cine frames and heat maps. A worker draws them when they are first asked for, and no result changes by it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import StoredResult
from isthmus.app.jobs.tables import Job
from isthmus.app.own_reads.hiding import require_own_read
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.models.analysis import parse_result
from isthmus.models.modalities.ultrasound_pictures import HEAT_MAP, frame_name, stretch_around
from isthmus.models.results import UltrasoundResult


@dataclass(frozen=True)
class Order:
    job_id: int
    name: str


def order_frame(service: Service, caller: Caller, case_id: str, result_id: int, index: int) -> Order:
    with service.database.read() as session:
        job, result = _result(session, caller, case_id, result_id)
        # A file's frames are the same for all its results, so they are kept with its first.
        first = session.scalars(select(Job.id).filter_by(input_id=job.input_id, state="done").order_by(Job.id)).first()
    if index >= (result.frames or 1):
        raise Problem(404, "The file has no such frame.")
    if result.frame_nearest(index).index == index:
        return Order(result_id, frame_name(index))
    options = {"frames": stretch_around(index, result)}
    return Order(_job_for(service, case_id, first or result_id, options), frame_name(index))


def order_heat_map(service: Service, caller: Caller, case_id: str, result_id: int, index: int) -> Order:
    with service.database.read() as session:
        _, result = _result(session, caller, case_id, result_id)
        require_own_read(session, caller, case_id)
    if not any(each.frame == index for each in result.nodules):
        raise Problem(404, "The result has no finding in that frame, so there is no heat map.")
    return Order(_job_for(service, case_id, result_id, {"heat_map": index}), HEAT_MAP)


def collect(service: Service, order: Order) -> Path | None:
    """None until the picture is drawn."""
    with service.database.read() as session:
        job = session.get_one(Job, order.job_id)
    if job.state == "failed":
        raise Problem(422, f"The picture could not be drawn. {job.error}")
    folder = service.storage.derived_folder(job.case_id, job_id=job.id, attempt=job.attempts)
    return folder / order.name if job.state == "done" else None


def _result(session: Session, caller: Caller, case_id: str, result_id: int) -> tuple[Job, UltrasoundResult]:
    require_case(session, caller, case_id)
    found = select(Job, StoredResult.content).join(StoredResult).where(Job.id == result_id, Job.case_id == case_id)
    if row := session.execute(found).first():
        result = parse_result(row.content)
        if isinstance(result, UltrasoundResult) and result.judged_frames:
            return row.Job, result
    raise Problem(404, "The case has no such result of an ultrasound file.")


def _job_for(service: Service, case_id: str, result_id: int, options: dict[str, Any]) -> int:
    def earlier(session: Session) -> int | None:
        jobs = session.execute(select(Job.id, Job.options).filter_by(pictures_for=result_id).order_by(Job.id))
        return next((job.id for job in jobs if job.options == options), None)

    with service.database.read() as session:
        if job_id := earlier(session):
            return job_id
    with service.database.write() as session:
        session.get(Job, result_id, with_for_update=True)  # Neighbouring frames are asked for at once.
        if job_id := earlier(session):
            return job_id
        session.add(job := Job(case_id=case_id, pictures_for=result_id, lane="quick", options=options))
    service.dispatcher.announce(job.lane, 1)
    return job.id
