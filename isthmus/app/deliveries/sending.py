"""Empty the outbox, from the web process. A repeat is harmless: it has the same UIDs, or the same webhook id."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.background import repeating
from isthmus.app.cases.tables import Case
from isthmus.app.deliveries import nodes, outbox, webhooks
from isthmus.app.deliveries.errors import NothingToSend, TryAgain, Undeliverable
from isthmus.app.deliveries.preliminary import draft_to_send, queue_drafts
from isthmus.app.deliveries.tables import Delivery, Destination
from isthmus.app.deliveries.views import TARGET, DicomNode, Webhook
from isthmus.app.patients.register import identity_on
from isthmus.app.reports.coding import is_same_patient
from isthmus.app.reports.reading import signed_report
from isthmus.app.reports.tables import SignedReport
from isthmus.app.reports.views import Report
from isthmus.app.site import Site

PAUSE_SECONDS = 2.0
GRACE_SECONDS = 3.0  # For an attempt that is under way when the server stops.

log = logging.getLogger(__name__)


@contextmanager
def sending(site: Site) -> Iterator[None]:
    """Each destination has its own thread, so that one which hangs holds up no other."""
    threads: dict[int, threading.Thread] = {}
    stopped = threading.Event()

    def drain(destination_id: int) -> None:
        try:
            while not stopped.is_set() and send_next(site, destination_id):
                pass
        except Exception:
            log.exception("Sending to destination %d stopped, and will start again.", destination_id)

    def step() -> None:
        queue_drafts(site)
        for each in outbox.destinations_with_work(site):
            if not (each in threads and threads[each].is_alive()):
                threads[each] = threading.Thread(target=drain, args=[each], name="delivery", daemon=True)
                threads[each].start()

    try:
        with repeating("look at the outbox", step, pause_seconds=PAUSE_SECONDS):
            yield
    finally:
        stopped.set()
        for thread in threads.values():
            thread.join(GRACE_SECONDS)


def send_next(site: Site, destination_id: int) -> bool:
    """Makes one attempt. False if nothing is due."""
    if not (claimed := outbox.claim(site, destination_id)):
        return False
    delivery, destination = claimed
    try:
        _attempt(site, delivery, destination)
    except (TryAgain, Undeliverable, NothingToSend) as error:
        if not isinstance(error, NothingToSend):
            log.warning("Delivery %d to destination %d failed. %s", delivery.id, destination.id, str(error))
        outbox.settle(site, delivery, error)
    except Exception:
        log.exception("Delivery %d could not be made.", delivery.id)
        outbox.settle(site, delivery, TryAgain("Something went wrong on this server. Its log says where."))
    else:
        outbox.settle(site, delivery, None)
    return True


def _attempt(site: Site, delivery: Delivery, destination: Destination) -> None:
    if delivery.attempts > outbox.MOST_ATTEMPTS:
        raise Undeliverable("The server stopped during its last attempt.")
    with site.database.read() as session:
        if not (case := session.get(Case, delivery.case_id)):
            raise NothingToSend("The case has been erased.")
        report = (
            _signed(session, case, delivery) if delivery.edition else draft_to_send(site, session, case, destination)
        )
    if report.simulated:
        raise NothingToSend("Its input or a model is simulated.")
    if isinstance(target := TARGET.validate_python(destination.target), Webhook):
        webhooks.announce_report(target, str(destination.secret), case.id, delivery.edition)
    else:
        _store(site, report, target)


def _signed(session: Session, case: Case, delivery: Delivery) -> Report:
    """As it stood at this edition."""
    report = signed_report(session, case, session.get_one(SignedReport, case.id))
    before = select(Delivery.id).filter_by(case_id=case.id, destination_id=delivery.destination_id)
    # An addendum must still follow a report that has gone out: it may be the one that tells of the mistake.
    has_gone_out = session.scalar(before.where(Delivery.edition > 0, Delivery.sent_at.is_not(None)))
    if not (has_gone_out or is_same_patient(report.patient, identity_on(session, case))):
        raise Undeliverable("The case was moved to another patient after signing, so its report names the wrong one.")
    return report.model_copy(update={"addenda": report.addenda[: delivery.edition - 1]})


def _store(site: Site, report: Report, node: DicomNode) -> None:
    from isthmus.app.exports.study import NO_STUDY, study_of

    if not (study := study_of(site, report)):
        raise NothingToSend(NO_STUDY)
    if not (study.is_source or "PatientID" in study.tags):
        raise Undeliverable("Its images stand under another patient, and the report gives no patient ID to file it by.")
    if node.objects == ["sc"] and not report.images:
        raise NothingToSend("The report has no key image.")
    from isthmus.app.exports.objects import objects_of

    nodes.store(node, objects_of(site, report, study, node.objects))
