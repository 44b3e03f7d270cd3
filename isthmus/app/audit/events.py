"""Add to the audit trail. A row is there for good, so it may hold nothing but fixed words and our own ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, String, bindparam, func, insert, select
from sqlalchemy.orm import Session

from isthmus.app.audit.tables import Action, AuditEvent
from isthmus.app.cases.tables import Case
from isthmus.app.database import now

# Actors that have no account.
COMMAND, SYSTEM, NOBODY = "command", "system", "nobody"

# A case can move to another patient, so the row notes whose it was at the time.
_PATIENT_OF_CASE = select(Case.patient_id).where(Case.id == bindparam("of_case")).scalar_subquery()
_ADD = insert(AuditEvent).values(patient_id=func.coalesce(bindparam("of_patient", type_=String), _PATIENT_OF_CASE))


@dataclass(frozen=True, kw_only=True)
class Event:
    actor_id: str
    action: Action
    what: str
    route: str | None = None
    case_id: str | None = None
    patient_id: str | None = None
    ids: Mapping[str, int | str] = field(default_factory=dict)
    at: datetime = field(default_factory=now)


def record(
    session: Session,
    actor_id: str,
    action: Action,
    what: str,
    *,
    case_id: str | None = None,
    patient_id: str | None = None,
    **ids: int | str,
) -> None:
    """For what is no request. Call it within the write transaction of the deed, so that both last or neither."""
    event = Event(actor_id=actor_id, action=action, what=what, case_id=case_id, patient_id=patient_id, ids=ids)
    append(session.connection(), [event])


def append(connection: Connection, events: Sequence[Event]) -> None:
    rows = [vars(each) | {"ids": dict(each.ids) or None, "of_case": each.case_id} for each in events]
    for row in rows:
        row["of_patient"] = row.pop("patient_id")
    connection.execute(_ADD, rows)
