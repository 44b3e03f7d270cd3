"""Whether the models' opinions are withheld. Clients are programs that read no case, so they always get them."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, delete, select, true
from sqlalchemy.orm import InstrumentedAttribute, Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.tables import Case
from isthmus.app.own_reads.tables import OwnRead, OwnReadFirst
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.models.evidence.zones import ZONES

_SINCE = select(OwnReadFirst.since)


def hiding_since(session: Session) -> datetime | None:
    """None while the setting is off."""
    return session.scalar(_SINCE)


def get_own_read_first(site: Site) -> bool:
    with site.database.read() as session:
        return bool(hiding_since(session))


def set_own_read_first(site: Site, on: bool) -> None:
    with site.database.write() as session:
        if not on:
            session.execute(delete(OwnReadFirst))
        elif not hiding_since(session):
            session.add(OwnReadFirst())


def hidden_among(session: Session, caller: Caller, case_ids: Collection[str]) -> set[str]:
    if not (caller.may("physician") and hiding_since(session)):
        return set()
    read = select(OwnRead.case_id).where(OwnRead.case_id.in_(case_ids), OwnRead.reader_id == caller.id)
    return set(case_ids).difference(session.scalars(read))


def hides_opinions(session: Session, caller: Caller, case_id: str) -> bool:
    return bool(hidden_among(session, caller, [case_id]))


def counted_in_totals(session: Session, case_id: InstrumentedAttribute[str]) -> ColumnElement[bool]:
    """Two totals that differ by one case give its opinion away, so a case counts only once its first read is in."""
    if not (since := hiding_since(session)):
        return true()
    was_on_show = select(Case.id).where(Case.created_at < since)
    return case_id.in_(select(OwnRead.case_id)) | case_id.in_(was_on_show.correlate(None))


def shown_outcome(outcome: str, hidden: bool) -> str:
    """That no nodule was found is an opinion too."""
    return "hidden" if hidden and outcome in (*ZONES, "ok") else outcome


def require_own_read(session: Session, caller: Caller, case_id: str) -> None:
    """Before anything that cannot leave the model's opinion out, such as a heat map or a report."""
    if hides_opinions(session, caller, case_id):
        raise Problem(409, "This would show the model's opinion. Enter your own read of the case first.")
