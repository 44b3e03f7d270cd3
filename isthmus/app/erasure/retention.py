"""Erase what is older than the site keeps things for. Off until an admin sets a period."""

import time
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from functools import partial

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Select, delete, exists, func, select, update
from sqlalchemy.orm import aliased

from isthmus.app.accounts.callers import Caller
from isthmus.app.audit.events import SYSTEM, record
from isthmus.app.background import repeating
from isthmus.app.cases.tables import Case
from isthmus.app.database import now
from isthmus.app.erasure.removal import finish_removed, remove_recorded
from isthmus.app.erasure.tables import Erasure, RetentionPeriod
from isthmus.app.followup.tables import FollowUp
from isthmus.app.site import Site

LEAST_DAYS, MOST_DAYS = 30, 36_500
# Also before the first run, so that a mistyped period can be put right before it costs anything.
BETWEEN_RUNS = timedelta(days=1)
CASES_AT_ONCE = 100
SECONDS_AT_ONCE = 3  # So that a long run leaves room for requests, and does not hold up a restart.


class Period(BaseModel):
    model_config = ConfigDict(extra="forbid")

    days: int | None = Field(ge=LEAST_DAYS, le=MOST_DAYS, description="Null keeps everything")


class Retention(BaseModel):
    days: int | None = None
    next_run_at: datetime | None = None
    cases_due: int = Field(0, description="How many cases the next run would erase")


def get_retention(site: Site) -> Retention:
    with site.database.read() as session:
        if not (period := session.get(RetentionPeriod, 1)):
            return Retention()
        due = _expired(period.days, max(period.next_run_at, now()))
        count = session.scalars(select(func.count()).select_from(due.subquery())).one()
    return Retention(days=period.days, next_run_at=period.next_run_at, cases_due=count)


def set_retention(site: Site, caller: Caller, period: Period) -> None:
    with site.database.write() as session:
        session.execute(delete(RetentionPeriod))
        if period.days:
            session.add(RetentionPeriod(days=period.days, next_run_at=now() + BETWEEN_RUNS))
        record(session, caller.id, "changed", "Retention period", days=period.days or "off")


def expire(site: Site) -> bool:
    """Puts a batch on record for erasure, if a run is due. False once there is none."""
    with site.database.read() as session:
        period = session.scalar(select(RetentionPeriod).where(RetentionPeriod.next_run_at <= now()))
        if not period:
            return False
        case_ids = list(session.scalars(_expired(period.days, now()).limit(CASES_AT_ONCE)))
    with site.database.write() as session:
        if case_ids:
            session.add(Erasure(actor_id=SYSTEM, case_ids=case_ids))
        else:
            session.execute(update(RetentionPeriod).values(next_run_at=now() + BETWEEN_RUNS))
    return bool(case_ids)


def _expired(days: int, at: datetime) -> Select:
    """A patient's exams are compared with each other, so they stay together until the newest has had its time."""
    limit, other = at - timedelta(days=days), aliased(Case)

    def is_current(case: type[Case]) -> ColumnElement[bool]:
        awaited = exists().where(
            FollowUp.case_id == case.id, FollowUp.closed_at.is_(None), FollowUp.due_on >= limit.date()
        )
        return (case.created_at >= limit) | awaited

    has_current = exists().where(other.patient_id == Case.patient_id, is_current(other))
    return select(Case.id).where(Case.created_at < limit, ~is_current(Case), ~has_current)


def tend(site: Site) -> None:
    """Takes up erasures that were interrupted, and goes on with a run that is due."""
    deadline = time.monotonic() + SECONDS_AT_ONCE
    while remove_recorded(site) and expire(site):
        if time.monotonic() > deadline:
            return
    finish_removed(site)


def expiring(site: Site) -> AbstractContextManager[None]:
    return repeating("erasure", partial(tend, site), pause_seconds=site.settings.lease_seconds)
