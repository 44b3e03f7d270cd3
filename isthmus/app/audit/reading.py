"""Read the audit trail, newest first."""

from datetime import UTC, date, datetime, time
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, CompoundSelect, select
from sqlalchemy.orm import Session

from isthmus.app.accounts.tables import Token, User
from isthmus.app.audit.events import COMMAND, NOBODY, SYSTEM
from isthmus.app.audit.tables import Action, AuditEvent
from isthmus.app.cases.reading import CASE_ID
from isthmus.app.cases.tables import Case
from isthmus.app.inbound.tables import Sender
from isthmus.app.site import Site
from isthmus.app.worklist.listing import Paging

_WITHOUT_ACCOUNT = {COMMAND: "Command line", SYSTEM: "Isthmus", NOBODY: "Not signed in"}


class Filters(BaseModel):
    model_config = ConfigDict(frozen=True)

    actor_id: str | None = Field(None, pattern="^[a-zA-Z0-9:_-]{1,64}$", description="Of a user or a token")
    action: Action | None = None
    case_id: str | None = Field(None, pattern="^[0-9a-f]{8,32}$", description="Its start is enough")
    patient_id: str | None = Field(
        None,
        pattern=f"^{CASE_ID.pattern}$",
        description="The random `id` of a patient. It also finds what happened to their cases before those were filed",
    )
    since: date | None = Field(None, description="The first day, in UTC")
    until: date | None = Field(None, description="The last day, in UTC")


class Selection(Filters, Paging):
    cursor: str | None = Field(None, pattern="^[0-9]{1,18}$", description="The `next_cursor` of the page before")


class EventView(BaseModel):
    id: int
    at: datetime
    actor_id: str
    actor: str = Field(description="The account's name. It is looked up, and not stored in the trail")
    action: Action
    what: str
    route: str | None = Field(description="The method and the route's pattern, if it was a request")
    case_id: str | None
    patient_id: str | None
    ids: dict[str, Any] | None = Field(description="Of whatever else it concerned")


class EventPage(BaseModel):
    events: list[EventView] = Field(description="Newest first")
    next_cursor: str | None


def list_events(site: Site, filters: Filters, *, cursor: str | None = None, limit: int = 50) -> EventPage:
    query = select(AuditEvent.__table__).where(*_conditions(filters)).order_by(AuditEvent.id.desc()).limit(limit + 1)
    with site.database.read() as session:
        rows = session.execute(query.where(AuditEvent.id < int(cursor)) if cursor else query).all()
        names = actor_names(session)
    events = [EventView(**row._mapping, actor=names.get(row.actor_id, row.actor_id)) for row in rows[:limit]]
    return EventPage(events=events, next_cursor=str(events[-1].id) if len(rows) > limit else None)


def actor_names(session: Session) -> dict[str, str]:
    users = {each.id: each.name for each in session.execute(select(User.id, User.name).order_by(User.name))}
    tokens = session.execute(select(Token.id, Token.name).order_by(Token.name))
    senders = session.execute(select(Sender.id, Sender.title).order_by(Sender.title))
    programs = {each.id: f"{each.name} (token)" for each in tokens}
    return users | programs | {f"sender-{each.id}": f"{each.title} (DICOM)" for each in senders} | _WITHOUT_ACCOUNT


def _conditions(filters: Filters) -> list[ColumnElement[bool]]:
    conditions = []
    if filters.actor_id:
        conditions.append(AuditEvent.actor_id == filters.actor_id)
    if filters.action:
        conditions.append(AuditEvent.action == filters.action)
    if start := filters.case_id:
        conditions.append(AuditEvent.case_id.between(start.ljust(32, "0"), start.ljust(32, "f")))
    if filters.patient_id:
        conditions.append(AuditEvent.id.in_(_about_patient(filters.patient_id)))
    if filters.since:
        conditions.append(AuditEvent.at >= datetime.combine(filters.since, time.min, UTC))
    if filters.until:
        conditions.append(AuditEvent.at <= datetime.combine(filters.until, time.max, UTC))
    return conditions


def _about_patient(patient_id: str) -> CompoundSelect:
    """After an erasure, only the trail itself knows which cases were theirs."""
    theirs = AuditEvent.patient_id == patient_id
    cases = select(AuditEvent.case_id).where(theirs).union(select(Case.id).where(Case.patient_id == patient_id))
    return select(AuditEvent.id).where(theirs).union(select(AuditEvent.id).where(AuditEvent.case_id.in_(cases)))
