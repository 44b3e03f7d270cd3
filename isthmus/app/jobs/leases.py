"""Claims and leases, for jobs and chores alike. In the statements, further parameters set the columns they name."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Update, bindparam, func, select, true, update

from isthmus.app.database import now
from isthmus.app.jobs.tables import Lane, Leased
from isthmus.app.site import Site

MAX_STRIKES = 3


def lease_end(site: Site) -> datetime:
    return now() + timedelta(seconds=site.settings.lease_seconds)


def new_lease(site: Site, worker: str) -> dict[str, Any]:
    return {"worker": worker, "started_at": now(), "lease_until": lease_end(site)}


def count_queued(site: Site, table: type[Leased]) -> dict[Lane, int]:
    query = select(table.lane, func.count()).where(table.__table__.c.state == "queued").group_by(table.lane)
    with site.database.read() as session:
        return dict(session.execute(query).all())


def claim_oldest(table: type[Leased], among: ColumnElement[bool]) -> Update:
    """No two callers get the same row. It takes the parameters of `new_lease`."""
    oldest = (
        select(table.id)
        .where(table.__table__.c.state == "queued", among)
        .order_by(table.id)
        .limit(1)
        .with_for_update(skip_locked=True)
        .scalar_subquery()
    )
    return update(table).where(table.id == oldest).values(state="running", attempts=table.attempts + 1, excused=False)


def change_attempt(table: type[Leased]) -> Update:
    """Takes `job_id` and `attempt`, and changes nothing once that attempt has lost its lease."""
    running = table.__table__.c.state == "running"
    return update(table).where(table.id == bindparam("job_id"), table.attempts == bindparam("attempt"), running)


def excuse(site: Site, table: type[Leased], name_prefix: str | None = None) -> None:
    """The service is stopping, or was away. Should these attempts be lost, they get no strike."""
    whose = table.worker.startswith(name_prefix) if name_prefix else true()
    with site.database.write() as session:
        session.execute(update(table).where(table.__table__.c.state == "running", whose).values(excused=True))


def end_lease(row: Leased, *, strike: bool) -> bool:
    """For an attempt that ended without an outcome. Returns whether the work may be queued again."""
    row.strikes += strike and not row.excused
    row.progress, row.worker, row.lease_until = 0.0, None, None
    return row.strikes < MAX_STRIKES
