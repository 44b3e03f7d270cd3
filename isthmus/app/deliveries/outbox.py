"""The outbox's rows: how they are added, claimed and settled. Any number of processes may share it."""

from datetime import timedelta
from typing import get_args

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session, aliased

from isthmus.app.audit.events import SYSTEM, record
from isthmus.app.database import now
from isthmus.app.deliveries.errors import NothingToSend, TryAgain
from isthmus.app.deliveries.tables import Delivery, DeliveryState, Destination
from isthmus.app.reports.views import Report
from isthmus.app.site import Site

LEASE = timedelta(minutes=2)
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 10, 3600
MOST_ATTEMPTS = 80  # Three days, which outlasts a weekend.

_EARLIER = aliased(Delivery)
# An edition waits for the one before, so that the last to arrive is the newest.
_ITS_TURN = ~(
    select(_EARLIER.id)
    .where(_EARLIER.case_id == Delivery.case_id, _EARLIER.destination_id == Delivery.destination_id)
    .where(_EARLIER.edition.between(1, Delivery.edition - 1), _EARLIER.state == "pending")
    .exists()
)


def queue_signed(session: Session, report: Report) -> None:
    """In the transaction that stores the signature or the addendum, so that both last or neither does."""
    if not report.simulated:
        # The lock keeps a destination from being removed before the commit.
        for each in session.scalars(select(Destination.id).with_for_update(read=True, key_share=True)).all():
            session.add(Delivery(case_id=report.case_id, destination_id=each, edition=len(report.signatures)))


def destinations_with_work(site: Site) -> list[int]:
    due = select(Delivery.id).filter_by(state="pending", destination_id=Destination.id).where(Delivery.due_at <= now())
    with site.database.read() as session:
        return list(session.scalars(select(Destination.id).where(~Destination.paused, due.exists())))


def claim(site: Site, destination_id: int) -> tuple[Delivery, Destination] | None:
    """The one that has been due the longest. If its sender dies, it falls due again when the lease ends."""
    due = select(Delivery).filter_by(state="pending", destination_id=destination_id)
    due = due.where(Delivery.due_at <= now(), _ITS_TURN).order_by(Delivery.due_at).limit(1)
    with site.database.write() as session:
        destination = session.get(Destination, destination_id)
        if not destination or destination.paused or not (row := session.scalar(due.with_for_update(skip_locked=True))):
            return None
        row.attempts, row.due_at = row.attempts + 1, now() + LEASE
        return row, destination


def settle(site: Site, claimed: Delivery, error: Exception | None) -> None:
    """The row may have been erased meanwhile, or claimed again. A success counts even then."""
    change = update(Delivery).filter_by(id=claimed.id)
    with site.database.write() as session:
        if error:
            session.execute(change.filter_by(attempts=claimed.attempts, state="pending").values(_after(claimed, error)))
        else:
            session.execute(change.values(state="sent", sent_at=now(), error=None))
            ids = {"destination_id": claimed.destination_id, "edition": claimed.edition}
            record(session, SYSTEM, "exported", "Delivery", case_id=claimed.case_id, patient_id=None, **ids)


def _after(claimed: Delivery, error: Exception) -> dict[str, object]:
    if isinstance(error, TryAgain) and claimed.attempts < MOST_ATTEMPTS:
        pause = min(FIRST_PAUSE_SECONDS * 2 ** (claimed.attempts - 1), LONGEST_PAUSE_SECONDS)
        return {"error": str(error), "due_at": now() + timedelta(seconds=pause)}
    return {"error": str(error), "state": "dropped" if isinstance(error, NothingToSend) else "failed"}


def count_by_state(session: Session) -> dict[str, int]:
    counts = session.execute(select(Delivery.state, func.count().label("rows")).group_by(Delivery.state))
    return dict.fromkeys(get_args(DeliveryState), 0) | {row.state: row.rows for row in counts}
