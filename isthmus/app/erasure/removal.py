"""Carry out the erasures that are on record. Every step can be repeated, so a crash only delays the rest."""

import fcntl
import logging
from typing import IO

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from isthmus.app.audit.events import record
from isthmus.app.cases.slide_tiles import close_slides
from isthmus.app.cases.tables import Case
from isthmus.app.database import now
from isthmus.app.datasets.erasure import erase_from_datasets
from isthmus.app.erasure.plans import cases_of, states_id_of, with_originals
from isthmus.app.erasure.scrubbing import scrub
from isthmus.app.erasure.tables import Erasure
from isthmus.app.inbound.erasure import erase_waiting
from isthmus.app.patients.tables import Patient, Refiling
from isthmus.app.site import Site
from isthmus.app.storage import lock

log = logging.getLogger(__name__)


def remove_recorded(site: Site) -> bool:
    """Rows and files. False if any erasure has to be tried again."""
    with _turn(site):
        with site.database.read() as session:
            waiting = session.scalars(select(Erasure).filter_by(finished_at=None, removed_at=None)).all()
        outcomes = [_try_to_remove(site, erasure) for erasure in waiting]
    return all(outcomes)


def finish_removed(site: Site) -> None:
    """Their traces. On SQLite that rewrites the database, so all erasures that wait share one pass."""
    with _turn(site):
        with site.database.read() as session:
            removed = select(Erasure.id).where(Erasure.finished_at.is_(None), Erasure.removed_at.is_not(None))
            ids = session.scalars(removed).all()
        if ids and not _backup_holds_files(site) and scrub(site.database):
            with site.database.write() as session:
                session.execute(update(Erasure).where(Erasure.id.in_(removed)).values(finished_at=now()))


def _turn(site: Site) -> IO[str]:
    return lock(site.storage.root / "erasure.lock", fcntl.LOCK_EX)


def _backup_holds_files(site: Site) -> bool:
    site.storage.empty_discarded()
    return any(site.storage.list_discarded())


def _try_to_remove(site: Site, erasure: Erasure) -> bool:
    """One that keeps failing must not hold up the others."""
    try:
        return _remove(site, erasure)
    except Exception:
        log.exception("Erasure %d was interrupted, and will be taken up again.", erasure.id)
        return False


def _remove(site: Site, erasure: Erasure) -> bool:
    # What is found by the patient's ID goes first, while there is a row that knows it.
    with site.database.read() as session:
        patient = session.get(Patient, erasure.patient_id) if erasure.patient_id else None
    if patient:
        erase_waiting(site, patient.identity)
    with site.database.read() as session:
        case_ids = _cases_to_go(session, erasure)
        split = set(session.scalars(select(Case.id).where(Case.id.in_(case_ids), Case.hold == "split")))
    # With an ID, copies of the cases' files go as well. An upload that was split holds other patients' files too.
    erase_from_datasets(site, case_ids=set(case_ids) - split, identifiers=[patient.identifier] if patient else [])
    if split:
        erase_from_datasets(site, case_ids=split)
    with site.database.write() as session:
        case_ids = _delete_rows(session, session.get_one(Erasure, erasure.id))

    close_slides()
    folders = [site.storage.case_folder(each) for each in case_ids]
    for folder in folders:
        site.storage.discard(folder)
    # A job that is running may have added a file meanwhile. Once its case's folder is gone, it can add none.
    if any(folder.exists() for folder in folders):
        return False
    with site.database.write() as session:
        session.get_one(Erasure, erasure.id).removed_at = now()
    return True


def _cases_to_go(session: Session, erasure: Erasure) -> list[str]:
    """With any case of the patient that has arrived since the admin confirmed."""
    theirs = with_originals(session, cases_of(session, erasure.patient_id)) if erasure.patient_id else []
    return list(dict.fromkeys([*erasure.case_ids, *theirs]))


def _delete_rows(session: Session, erasure: Erasure) -> list[str]:
    """All else that belongs to a case goes with its row, by foreign keys."""
    of_cases = select(Case.patient_id).where(Case.id.in_(erasure.case_ids))
    concerned = (Patient.id == erasure.patient_id) | Patient.id.in_(of_cases)
    # An upload takes this lock too, so its case either goes along or makes a new patient.
    patients = session.scalars(select(Patient).where(concerned).with_for_update()).all()
    erasure.case_ids = _cases_to_go(session, erasure)
    for case_id in session.scalars(select(Case.id).where(Case.id.in_(erasure.case_ids))).all():
        record(session, erasure.actor_id, "erased", "Case", case_id=case_id, erasure_id=erasure.id)
    session.execute(delete(Case).where(Case.id.in_(erasure.case_ids)))
    for patient in patients:
        if patient.id == erasure.patient_id:
            _forget_misfilings(session, patient)
        if not session.scalar(select(exists().where(Case.patient_id == patient.id))):
            record(session, erasure.actor_id, "erased", "Patient", patient_id=patient.id, erasure_id=erasure.id)
            session.delete(patient)
    return erasure.case_ids


def _forget_misfilings(session: Session, patient: Patient) -> None:
    """Another person's case remembers whom it was filed under by mistake."""
    for refiling in session.scalars(select(Refiling).where(states_id_of(Refiling.before, patient))):
        refiling.before = {"exam_date": refiling.before.get("exam_date")}
