"""A chore's way through a worker, and back into the queue when that worker is lost."""

import logging
from typing import Any

from sqlalchemy import ColumnElement, delete, select

from isthmus.app.chores.queue import waiting_key
from isthmus.app.chores.tables import Chore, ChoreState
from isthmus.app.database import now
from isthmus.app.jobs import leases
from isthmus.app.jobs.tables import Worker
from isthmus.app.site import Site

STRUCK_OUT = (
    f"This job's worker crashed {leases.MAX_STRIKES} times, so it was given up. "
    "The usual cause is too little memory; the worker's log may say more."
)
_CHANGE_ATTEMPT = leases.change_attempt(Chore).returning(Chore.cancelling)

log = logging.getLogger(__name__)


def claim(site: Site, among: ColumnElement[bool], worker: str) -> Chore | None:
    statement = leases.claim_oldest(Chore, among).returning(Chore.id)
    with site.database.write() as session:
        chore_id = session.connection().scalar(statement, leases.new_lease(site, worker))
        return session.get(Chore, chore_id) if chore_id else None


def record(site: Site, chore: Chore, **columns: Any) -> bool:
    """Also renews the lease. Returns whether this attempt should go on."""
    values = {"job_id": chore.id, "attempt": chore.attempts, "lease_until": leases.lease_end(site), **columns}
    with site.database.write() as session:
        return session.connection().scalar(_CHANGE_ATTEMPT, values) is False


def end(site: Site, chore: Chore, state: ChoreState, **columns: Any) -> None:
    record(site, chore, state=state, cancelling=False, finished_at=now(), **columns)


def give_back(site: Site, chore: Chore) -> None:
    _interrupt(site, (Chore.id == chore.id) & (Chore.attempts == chore.attempts), strike=False)


def recover_workers(site: Site, name_prefix: str, *, strike: bool) -> list[str]:
    """For workers known to be gone. Returns the keys that requests may be waiting on."""
    with site.database.write() as session:
        session.execute(delete(Worker).where(Worker.name.startswith(name_prefix)))
    return _interrupt(site, Chore.worker.startswith(name_prefix), strike=strike)


def recover_expired(site: Site) -> list[str]:
    return _interrupt(site, Chore.lease_until < now(), strike=True)


def _interrupt(site: Site, which: ColumnElement[bool], *, strike: bool) -> list[str]:
    with site.database.write() as session:
        chores = session.scalars(select(Chore).where(Chore.state == "running", which).with_for_update()).all()
        for chore in chores:
            may_go_on = leases.end_lease(chore, strike=strike)
            if chore.cancelling:
                chore.state, chore.cancelling, chore.finished_at = "cancelled", False, now()
            elif may_go_on:
                chore.state = "queued"
            else:
                chore.state, chore.error, chore.error_status, chore.finished_at = "failed", STRUCK_OUT, 500, now()
            log.warning("Chore %d was interrupted; it has %d strikes and is %s.", chore.id, chore.strikes, chore.state)
    return [waiting_key(chore.id) for chore in chores]
