"""See what became of deliveries, and try them again."""

from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, select, update

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import require_case
from isthmus.app.database import now
from isthmus.app.deliveries.tables import Delivery, DeliveryState, Destination
from isthmus.app.deliveries.views import DeliveryPage, DeliveryView, Retried
from isthmus.app.problems import Problem
from isthmus.app.site import Site

Shown = Literal[DeliveryState, "failing"]
Cursor = Annotated[int | None, Field(ge=1, lt=2**31, description="An earlier reply's `next_cursor`")]

_ROWS = (
    select(*Delivery.__table__.columns, Destination.name.label("destination"))
    .join_from(Delivery, Destination)
    .order_by(Delivery.id.desc())
)
_FAILING = Delivery.state.in_(["failed", "pending"]) & Delivery.error.is_not(None)


def list_deliveries(site: Site, state: Shown | None = None, cursor: Cursor = None, limit: int = 50) -> DeliveryPage:
    """Those that are "failing" were given up, or wait after an attempt that failed."""
    query = _ROWS.limit(limit + 1)
    if state:
        query = query.where(_FAILING if state == "failing" else Delivery.state == state)
    if cursor:
        query = query.where(Delivery.id < cursor)
    with site.database.read() as session:
        found = [DeliveryView(**each) for each in session.execute(query).mappings()]
    return DeliveryPage(deliveries=found[:limit], next_cursor=str(found[-2].id) if len(found) > limit else None)


def deliveries_of(site: Site, caller: Caller, case_id: str) -> DeliveryPage:
    caller.require("physician")
    with site.database.read() as session:
        rows = session.execute(_ROWS.where(Delivery.case_id == require_case(session, caller, case_id).id))
        return DeliveryPage(deliveries=[DeliveryView(**each) for each in rows.mappings()])


def retry(site: Site, delivery_id: int) -> Retried:
    """Also one that was sent, for an archive that has lost it."""
    if not (retried := _retry(site, Delivery.id == delivery_id)).count:
        raise Problem(404, "There is no such delivery.")
    return retried


def retry_failing(site: Site) -> Retried:
    return _retry(site, _FAILING)


def _retry(site: Site, which: ColumnElement[bool]) -> Retried:
    afresh = update(Delivery).where(which).values(state="pending", attempts=0, error=None, due_at=now())
    with site.database.write() as session:
        return Retried(count=session.connection().execute(afresh).rowcount)
