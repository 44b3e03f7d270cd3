"""A job's way through a worker. Each step names its attempt, so one that lost its lease changes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import bindparam, exists, insert, or_, select, update

from isthmus.app.cases.tables import Case, Input, StoredResult
from isthmus.app.database import now
from isthmus.app.jobs import leases
from isthmus.app.jobs.tables import UNFINISHED, Job, Lane, Worker
from isthmus.app.monitoring.observing import Observation
from isthmus.app.patients.ages import patient_for_models
from isthmus.app.site import Site
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.source import NamedFile, Patient, Source
from isthmus.models.results import Result

# Built once, since building a statement takes longer than running it. Parameters set the columns they name.
_CLAIM = leases.claim_oldest(Job, Job.lane == bindparam("in_lane")).returning(
    Job.id, Job.case_id, Job.input_id, Job.pictures_for, Job.attempts, Job.strikes, Job.options
)
_CLAIM_UNLESS_STRUCK = _CLAIM.where(Job.strikes == 0)
_OTHER_JOBS = exists().where(
    or_(*(Job.state == state for state in UNFINISHED)), Job.lane == bindparam("in_lane"), Job.id != bindparam("job_id")
)
_INPUT = (
    select(Input.__table__, Case.labs, Case.age_years, _OTHER_JOBS.label("among_others"))
    .join_from(Input, Case)
    .where(Input.id == bindparam("input_id"))
)
_CHANGE_ATTEMPT = leases.change_attempt(Job)
_ADD_RESULT = insert(StoredResult)


@dataclass(frozen=True, kw_only=True)
class Claim:
    job_id: int
    attempt: int
    strikes: int
    case_id: str
    source: Source
    input_sha256: str
    options: Mapping[str, Any]
    labs: Labs | None
    patient: Patient
    derived_folder: Path
    pictures_for: int | None
    among_others: bool  # Its lane had further jobs, queued or running.

    @property
    def key(self) -> dict[str, int]:
        return {"job_id": self.job_id, "attempt": self.attempt}


def claim_next(site: Site, lane: Lane, worker: str, *, unless_struck: bool = False) -> Claim | None:
    """Take the oldest queued job of a lane. No two callers get the same one."""
    statement = _CLAIM_UNLESS_STRUCK if unless_struck else _CLAIM
    with site.database.write() as session:
        connection = session.connection()
        job = connection.execute(statement, {"in_lane": lane, **leases.new_lease(site, worker)}).first()
        if not job:
            return None
        input_id = job.input_id or session.get_one(Job, job.pictures_for).input_id
        stored = connection.execute(_INPUT, {"input_id": input_id, "in_lane": lane, "job_id": job.id}).one()
    folder = site.storage.case_folder(job.case_id)
    files = tuple(NamedFile(name=file["name"], path=folder / file["stored"]) for file in stored.files)
    return Claim(
        job_id=job.id,
        attempt=job.attempts,
        strikes=job.strikes,
        case_id=job.case_id,
        source=Source(name=stored.name, kind=stored.kind, files=files, problem=stored.problem),
        input_sha256=stored.sha256,
        options=job.options,
        labs=Labs.model_validate(stored.labs) if stored.labs else None,
        patient=patient_for_models(stored),
        derived_folder=site.storage.derived_folder(job.case_id, job_id=job.id, attempt=job.attempts),
        pictures_for=job.pictures_for,
        among_others=stored.among_others,
    )


def renew(site: Site, worker: str, lane: Lane, claim: Claim | None) -> None:
    """Say that a worker is alive, and still on its job."""
    with site.database.write() as session:
        session.merge(Worker(name=worker, lane=lane, lease_until=leases.lease_end(site)))
        if claim:
            session.connection().execute(_CHANGE_ATTEMPT, {**claim.key, "lease_until": leases.lease_end(site)})


def record_progress(site: Site, claim: Claim, share: float) -> None:
    with site.database.write() as session:
        session.connection().execute(_CHANGE_ATTEMPT, {**claim.key, "progress": min(max(share, 0.0), 1.0)})


def finish(site: Site, claim: Claim, result: Result, checksum_by_version: Mapping[str, str]) -> bool:
    """Store the result, unless the job has been taken from this attempt."""
    row = result_row(claim.job_id, claim.input_sha256, result, checksum_by_version)
    # Simulated cases stay out of statistics.
    seen = None if claim.options.get("sample") else Observation.of(claim.job_id, claim.case_id, claim.source, result)
    with site.database.write() as session:
        connection = session.connection()
        ended = {**claim.key, "state": "done", "progress": 1.0, "finished_at": now()}
        if not connection.execute(_CHANGE_ATTEMPT, ended).rowcount:
            return False
        connection.execute(_ADD_RESULT, row)
        if seen:
            seen.record(connection)
        if result.kind != claim.source.kind:  # The pixels told more than the headers.
            own = select(Job.input_id).where(Job.id == claim.job_id).scalar_subquery()
            connection.execute(update(Input).where(Input.id == own).values(kind=result.kind))
    return True


def finish_pictures(site: Site, claim: Claim, error: str | None) -> bool:
    ended = {**claim.key, "state": "failed" if error else "done", "error": error, "finished_at": now()}
    with site.database.write() as session:
        return bool(session.connection().execute(_CHANGE_ATTEMPT, ended).rowcount)


def result_row(
    job_id: int, input_sha256: str, result: Result, checksum_by_version: Mapping[str, str]
) -> dict[str, Any]:
    return {
        "job_id": job_id,
        "input_sha256": input_sha256,
        "models": dict(checksum_by_version),
        "outcome": result.outcome,
        "content": result.model_dump(mode="json"),
    }
