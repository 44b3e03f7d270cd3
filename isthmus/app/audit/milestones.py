"""Rows whose arrival is recorded within their own transaction, whichever door they came through."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, event

from isthmus.app.accounts.tables import BrowserSession
from isthmus.app.audit.events import SYSTEM, Event, append
from isthmus.app.cases.tables import Case
from isthmus.app.reports.tables import SignedReport, StoredAddendum


def _new_case(case: Case) -> Event:
    if case.split_from:
        ids = {"split_from": case.split_from}
        return Event(actor_id=SYSTEM, action="received", what="Part of a split case", case_id=case.id, ids=ids)
    return Event(actor_id=case.owner_id, action="received", what="New case", case_id=case.id)


_EVENTS: dict[type, Callable[[Any], Event]] = {
    Case: _new_case,
    SignedReport: lambda row: Event(actor_id=row.signer_id, action="signed", what="Report", case_id=row.case_id),
    StoredAddendum: lambda row: Event(actor_id=row.signer_id, action="signed", what="Addendum", case_id=row.case_id),
    BrowserSession: lambda row: Event(actor_id=row.user_id, action="signed_in", what="New session"),
}


def _record(_mapper: object, connection: Connection, row: object) -> None:
    append(connection, [_EVENTS[type(row)](row)])


def watch_milestones() -> None:
    """For the whole process. A second call changes nothing."""
    for table in _EVENTS:
        if not event.contains(table, "after_insert", _record):
            event.listen(table, "after_insert", _record)
