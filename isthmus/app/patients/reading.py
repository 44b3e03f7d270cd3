"""Patients, and what a physician needs to settle whose case it is."""

from collections.abc import Sequence
from datetime import date, datetime

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import CASE_ID, require_case
from isthmus.app.cases.tables import Case, Input
from isthmus.app.cases.views import CaseSummary
from isthmus.app.followup.tables import FollowUp
from isthmus.app.patients.register import identity_on, inputs_of, stated
from isthmus.app.patients.tables import Patient, Refiling
from isthmus.app.patients.views import PatientView
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.worklist.listing import summaries
from isthmus.models.inputs.identity import Identity, contradiction, key_of, people_in
from isthmus.models.inputs.source import ULTRASOUND

MOST_LISTED = 500
MOST_NAMED = 20


class PlannedScan(BaseModel):
    case_id: str
    due_on: date
    reasons: list[str]
    closed_by: str | None
    closed_because: str | None


class PatientRecord(PatientView):
    follow_ups: list[PlannedScan] = Field(description="The open one, and any that were closed")
    exams: list[CaseSummary] = Field(description=f"The {MOST_LISTED} newest, by exam date")
    same_identifier: list[PatientView] = Field(description="Patients who have this ID from another issuer")


class EarlierFiling(BaseModel):
    before: Identity
    after_signing: bool = Field(description="If so, the signed report still states what was `before`")
    changed_by: str
    created_at: datetime


class FilingRecord(BaseModel):
    revision: int = Field(description="The case's. Send it with the next change")
    others_in_files: list[Identity] = Field(description="Whom the files name, where that is not the case's patient")
    ultrasound_dates: list[date] = Field(description="With more than one, the case can be split by exam")
    split_from: str | None
    candidates: list[PatientView] = Field(description="Other patients with the ID that the case states")
    changes: list[EarlierFiling] = Field(description="Oldest first")
    parts: list[CaseSummary] = Field(description="The cases that it was split into")


def require_patient(session: Session, caller: Caller, patient_id: str, *, lock: bool = False) -> Patient:
    caller.require("physician")
    if not (CASE_ID.fullmatch(patient_id) and (patient := session.get(Patient, patient_id, with_for_update=lock))):
        raise Problem(404, "There is no such patient.")
    return patient


def get_patient(site: Site, caller: Caller, patient_id: str) -> PatientRecord:
    with site.database.read() as session:
        patient = require_patient(session, caller, patient_id)
        newest = (
            select(Case.id).filter_by(patient_id=patient.id).order_by(Case.exam_date.desc(), Case.created_at.desc())
        )
        planned = session.scalars(select(FollowUp).join(Case).where(Case.patient_id == patient.id)).all()
        return PatientRecord(
            **dict(PatientView.model_validate(patient)),
            follow_ups=[PlannedScan.model_validate(each, from_attributes=True) for each in planned],
            exams=summaries(session, caller, session.scalars(newest.limit(MOST_LISTED)).all()),
            same_identifier=_others_with(session, patient.identifier, but=patient.id),
        )


def get_filing(site: Site, caller: Caller, case_id: str) -> FilingRecord:
    caller.require("physician")
    with site.database.read() as session:
        case = require_case(session, caller, case_id)
        inputs, own = inputs_of(session, case), identity_on(session, case)
        in_files = [each.identity for each in people_in([stated(each) for each in inputs], at_most=MOST_NAMED)]
        if labs_id := (case.labs or {}).get("patient_id"):  # They may have been added since the upload.
            in_files += [Identity(identifier=labs_id)] * all(each.identifier != labs_id for each in in_files)
        changes = session.scalars(select(Refiling).filter_by(case_id=case.id).order_by(Refiling.id)).all()
        parts = select(Case.id).filter_by(split_from=case.id).order_by(Case.created_at)
        return FilingRecord(
            revision=case.revision,
            others_in_files=[each for each in in_files if case.hold == "mixed" or contradiction(own, each)],
            ultrasound_dates=ultrasound_dates(inputs),
            candidates=_others_with(session, own.identifier, but=case.patient_id) if own.identifier else [],
            changes=[EarlierFiling.model_validate(each, from_attributes=True) for each in changes],
            split_from=case.split_from,
            parts=summaries(session, caller, session.scalars(parts).all()) if case.hold == "split" else [],
        )


def ultrasound_dates(inputs: Sequence[Input]) -> list[date]:
    """A slide or an MRI of another day may well belong to the same case."""
    return sorted({day for each in inputs if each.kind == ULTRASOUND and (day := stated(each).exam_date)})


def _others_with(session: Session, identifier: str, *, but: str | None) -> list[PatientView]:
    found = session.scalars(select(Patient).filter_by(identifier_key=key_of(identifier)).limit(20))
    return [PatientView.model_validate(each) for each in found if each.id != but]
