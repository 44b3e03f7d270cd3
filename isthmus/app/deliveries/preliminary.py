"""Unsigned drafts, for the destinations that ask for them."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.tables import Case
from isthmus.app.database import now
from isthmus.app.deliveries.errors import NothingToSend, TryAgain
from isthmus.app.deliveries.tables import Delivery, Destination
from isthmus.app.jobs.tables import UNFINISHED, Job
from isthmus.app.own_reads.hiding import hiding_since
from isthmus.app.patients.register import identity_on
from isthmus.app.reports.reading import STILL_ANALYSING, read_report, under_name
from isthmus.app.reports.views import Report
from isthmus.app.site import Site

OLDEST = timedelta(days=2)  # Bounds the search. An older draft is no news.
_AT_ONCE = 500


def queue_drafts(site: Site) -> None:
    """Looks for finished cases, so that storing a result costs nothing where nobody wants drafts."""
    with site.database.read() as session:
        wanting = session.execute(select(Destination.id, Destination.preliminary_since)).all()
        wanted = [(each, max(since, now() - OLDEST)) for each, since in wanting if since]
        if not wanted or site.is_demo or hiding_since(session):
            return
        ready = select(Case.id).where(Case.state != "signed", ~Case.simulated, Case.hold.is_(None)).limit(_AT_ONCE)
        ready = ready.where(~select(Job.id).where(Job.case_id == Case.id, Job.state.in_(UNFINISHED)).exists())
        new = [
            Delivery(case_id=case_id, destination_id=destination_id, edition=0)
            for destination_id, since in wanted
            for case_id in session.scalars(
                ready.where(Case.created_at >= since).where(
                    ~select(Delivery.id).filter_by(case_id=Case.id, destination_id=destination_id).exists()
                )
            )
        ]
    if new:
        # Another web process may be first, or a case may be erased. The next round then finds what is left.
        with suppress(IntegrityError), site.database.write() as session:
            session.add_all(new)


def draft_to_send(site: Site, session: Session, case: Case, destination: Destination) -> Report:
    """As a client gets it, without what a physician has written and not signed, but under the patient's name."""
    for reason, holds in {
        "The report has been signed since.": case.state == "signed",
        "The destination no longer takes drafts.": not destination.preliminary,
        "Physicians read first here, and a draft would show the model's opinion.": hiding_since(session),
        "It is not settled whose case this is.": case.hold,
    }.items():
        if holds:
            raise NothingToSend(reason)
    report = read_report(site, session, Caller(id=case.owner_id, name=case.owner_name, role="client"), case)
    if report.pending:
        raise TryAgain(STILL_ANALYSING)
    return under_name(report, case, identity_on(session, case))
