"""Keep the table of follow-ups true. Only a signed exam calls for one, and the next signed ultrasound answers it."""

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.tables import Case, Input
from isthmus.app.followup.history import history_of, in_time
from isthmus.app.followup.tables import FollowUp
from isthmus.app.patients.tables import Patient
from isthmus.app.site import Site
from isthmus.models.inputs.source import ULTRASOUND

IS_ULTRASOUND_EXAM = exists().where(Input.case_id == Case.id, Input.kind == ULTRASOUND)


def reschedule(site: Site, session: Session, caller: Caller, whose: Case | Patient) -> None:
    """Call it after a change to what is signed, or to whose or of which day an exam is."""
    patient_id = whose.id if isinstance(whose, Patient) else whose.patient_id
    if patient_id:
        session.get(Patient, patient_id, with_for_update=True)
    scope = Case.patient_id == patient_id if patient_id else Case.id == whose.id
    session.execute(
        delete(FollowUp).where(FollowUp.closed_at.is_(None), FollowUp.case_id.in_(select(Case.id).where(scope)))
    )
    signed = session.scalars(select(Case).where(scope, Case.state == "signed", IS_ULTRASOUND_EXAM))
    newest = max(signed, key=in_time, default=None)
    if not newest or (newest.simulated and not site.is_demo):
        return
    if session.get(FollowUp, newest.id) is not None:  # A physician has closed it.
        return
    due = [
        (scan.due_on, f"Nodule {each.number}: {scan.reason}")
        for each in history_of(site, session, caller, newest).nodules
        if (scan := each.next_scan) and scan.due_on
    ]
    if due:
        first = min(due)[0]
        session.add(FollowUp(case_id=newest.id, due_on=first, reasons=[why for day, why in due if day == first]))
