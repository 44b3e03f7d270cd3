"""Say that a nodule is one that an earlier exam of the same patient showed."""

import uuid

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import Case
from isthmus.app.exams.editing import Edit
from isthmus.app.followup.history import in_time
from isthmus.app.followup.tables import NoduleLink
from isthmus.app.nodules.tables import Nodule
from isthmus.app.patients.tables import Patient
from isthmus.app.problems import Problem


class EarlierNodule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    case_id: str
    number: int = Field(ge=1, lt=2**31)


def link_nodule(edit: Edit, number: int, chosen: EarlierNodule) -> None:
    """In place of any earlier link. What later exams have linked to this nodule comes along."""
    session, case, nodule = edit.session, edit.case, edit.nodule(number)
    other_case = require_case(session, edit.caller, chosen.case_id)
    if case.patient_id:
        # Whoever moves the other case holds this lock too.
        session.get(Patient, case.patient_id, with_for_update=True)
        session.refresh(other_case)
    if not case.patient_id or other_case.patient_id != case.patient_id:
        raise Problem(409, "Only nodules of one patient can be linked. File both cases under that patient first.")
    if in_time(other_case) >= in_time(case):
        raise Problem(409, "That exam is not earlier than this one. Link from the later exam, or correct its date.")
    if not (other := session.scalar(select(Nodule).filter_by(case_id=other_case.id, number=chosen.number))):
        raise Problem(404, "The earlier case has no such nodule.")
    if {nodule.side, other.side} == {"right", "left"}:
        raise Problem(409, f"This nodule is on the {nodule.side} and that one on the {other.side}.")

    moving, track = _from_here_on(edit, nodule), _link_of(session, other).track
    staying = [each for each in session.scalars(select(NoduleLink).filter_by(track=track)) if each not in moving]
    if {each.case_id for each in staying} & {each.case_id for each in moving}:
        raise Problem(409, "Another nodule of this exam, or of a later one, is linked to that one. Unlink it first.")
    for each in moving:
        each.track = track


def unlink_nodule(edit: Edit, number: int) -> None:
    """From its earlier exams. Later ones stay linked to it."""
    track = uuid.uuid4().hex
    for each in _from_here_on(edit, edit.nodule(number)):
        each.track = track


def drop_links(session: Session, case: Case) -> None:
    session.execute(delete(NoduleLink).filter_by(case_id=case.id))


def _link_of(session: Session, nodule: Nodule) -> NoduleLink:
    if not (link := session.get(NoduleLink, nodule.id)):
        session.add(link := NoduleLink(nodule_id=nodule.id, case_id=nodule.case_id, track=uuid.uuid4().hex))
    return link


def _from_here_on(edit: Edit, nodule: Nodule) -> list[NoduleLink]:
    track = _link_of(edit.session, nodule).track
    rows = edit.session.execute(select(NoduleLink, Case).join(Case).where(NoduleLink.track == track))
    return [link for link, case in rows if in_time(case) >= in_time(edit.case)]
