"""What happens to a job whose attempt ended without a result."""

import logging

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from isthmus.app.cases.tables import Input, StoredResult
from isthmus.app.database import now
from isthmus.app.jobs.claims import Claim, result_row
from isthmus.app.jobs.leases import MAX_STRIKES, end_lease
from isthmus.app.jobs.tables import Job, Worker
from isthmus.app.site import Site
from isthmus.app.storage import remove
from isthmus.models.analysis import parse_result

STRUCK_OUT = (
    f"The analysis of this file crashed or ran out of time {MAX_STRIKES} times, so it was given up. "
    "The file may be damaged: export it again, or tell your administrator."
)

log = logging.getLogger(__name__)


def give_back(site: Site, claim: Claim, *, strike: bool) -> None:
    _interrupt(site, (Job.id == claim.job_id) & (Job.attempts == claim.attempt), strike=strike)


def recover_workers(site: Site, name_prefix: str, *, strike: bool) -> list[str]:
    """For workers known to be gone, with no wait for their leases. Returns the ids of the cases concerned."""
    with site.database.write() as session:
        session.execute(delete(Worker).where(Worker.name.startswith(name_prefix)))
    return _interrupt(site, Job.worker.startswith(name_prefix), strike=strike)


def recover_expired(site: Site) -> list[str]:
    """Returns the ids of the cases concerned."""
    with site.database.write() as session:
        session.execute(delete(Worker).where(Worker.lease_until < now()))
    return _interrupt(site, Job.lease_until < now(), strike=True)


def _interrupt(site: Site, which: ColumnElement[bool], *, strike: bool) -> list[str]:
    with site.database.write() as session:
        jobs = session.scalars(select(Job).where(Job.state == "running", which).with_for_update()).all()
        for job in jobs:
            job.state = "queued"
            if not end_lease(job, strike=strike):
                _fail(session, job)
    for job in jobs:
        log.warning("Job %d was interrupted; it has %d strikes and is %s.", job.id, job.strikes, job.state)
        remove(site.storage.derived_folder(job.case_id, job_id=job.id, attempt=job.attempts))
    return [job.case_id for job in jobs]


def _fail(session: Session, job: Job) -> None:
    """The input still gets a result, so that results and inputs stay in step."""
    job.state, job.error, job.finished_at = "failed", STRUCK_OUT, now()
    if job.pictures_for:
        return
    stored = session.get_one(Input, job.input_id)
    result = parse_result({"file": stored.name, "kind": stored.kind, "status": "unreadable", "reason": STRUCK_OUT})
    session.add(StoredResult(**result_row(job.id, stored.sha256, result, {})))
