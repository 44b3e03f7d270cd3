"""A physician says whose case it is, or corrects what is known of a patient."""

from typing import Self

from pydantic import Field, model_validator
from sqlalchemy import select

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.locking import case_to_change
from isthmus.app.cases.tables import Case
from isthmus.app.followup.links import drop_links
from isthmus.app.followup.schedule import reschedule
from isthmus.app.patients.reading import require_patient
from isthmus.app.patients.register import Register, identity_on, open_register, stored
from isthmus.app.patients.tables import Patient, Refiling
from isthmus.app.patients.typed import Text, TypedIdentity
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.app.worklist.states import HOLD_REASONS
from isthmus.models.inputs.identity import Identity, contradiction


class Filing(TypedIdentity):
    """Replaces the case's identity. Without `exam_date`, the date stays."""

    patient_id: Text = Field(None, description="The `id` of a known patient, in place of a typed identity")

    @model_validator(mode="after")
    def _names_one_patient(self) -> Self:
        if self.patient_id and not self.identity.is_blank:
            raise ValueError("Send either `patient_id` or a typed identity")
        return self


class Correction(TypedIdentity):
    @model_validator(mode="after")
    def _describes_a_patient(self) -> Self:
        if not self.identifier:
            raise ValueError("A patient needs an ID")
        if self.exam_date or self.age_years is not None:
            raise ValueError("An exam date and an age belong to a case, not to the patient")
        return self


def file_case(service: Service, caller: Caller, case_id: str, revision: int, filing: Filing) -> None:
    """Also moves a case, even a signed one: it must not stay in the wrong patient's record."""
    caller.require("physician")
    with open_register(service) as register:
        case = case_to_change(register.session, caller, case_id, revision=revision, even_if_signed=True)
        if case.hold in ("mixed", "split"):
            raise Problem(409, HOLD_REASONS[case.hold])
        before = _on_record(register, case)
        patient = _chosen_patient(register, caller, case, filing)
        if patient and case.simulated and not service.is_demo:
            raise Problem(409, "A simulated case shows no patient, so it cannot be filed under one.")
        if not patient or patient.id != case.patient_id:
            release(register, caller, case)
        case.patient_id, case.hold = patient.id if patient else None, None
        # What the patient's own row holds would go stale here when that is corrected.
        case.identity = stored(Identity(age_years=filing.age_years) if patient else _without_date(filing.identity))
        if filing.exam_date:
            case.exam_date, case.exam_date_assumed = filing.exam_date, False
        after = _on_record(register, case)
        if after.birth_date and after.birth_date > case.exam_date:
            raise Problem(422, "This patient was born after the exam. Check the patient and the exam date.")
        register.refresh(case)
        reschedule(service, register.session, caller, case)
        if after != before:
            _record(register, caller, case, before)


def correct_patient(service: Service, caller: Caller, patient_id: str, revision: int, correction: Correction) -> None:
    with open_register(service) as register:
        patient = require_patient(register.session, caller, patient_id, lock=True)
        if patient.revision != revision:
            raise Problem(409, "This patient has changed since you read them. Look again, then repeat your change.")
        if register.find(correction.identity) not in (None, patient):
            raise Problem(409, "Another patient has this ID and issuer. If they are one person, move the cases there.")
        cases = register.cases_of(patient)
        if correction.birth_date and any(correction.birth_date > case.exam_date for case in cases):
            raise Problem(422, "The birth date lies after one of this patient's exams.")
        before = [_on_record(register, case) for case in cases]
        for case in cases:
            case.identity = stored(Identity(age_years=(case.identity or {}).get("age_years")))
        register.rewrite(patient, correction.identity)
        reschedule(service, register.session, caller, patient)
        for case, earlier in zip(cases, before, strict=True):
            if _on_record(register, case) != earlier:
                _record(register, caller, case, earlier)


def release(register: Register, caller: Caller, case: Case) -> None:
    """Take a case from its patient. One who is left with no case goes, or a mistyped ID would stay taken."""
    if not case.patient_id:
        return
    patient = register.session.get_one(Patient, case.patient_id, with_for_update=True)
    drop_links(register.session, case)
    case.patient_id = None
    if _has_other_cases(register, patient, case):
        reschedule(register.service, register.session, caller, patient)
    else:
        register.session.delete(patient)


def _chosen_patient(register: Register, caller: Caller, case: Case, filing: Filing) -> Patient | None:
    if filing.patient_id:
        return require_patient(register.session, caller, filing.patient_id, lock=True)
    if not filing.identifier:
        return None
    patient, typed = register.find_or_add(filing.identity), filing.identity
    if patient.id == case.patient_id and not _has_other_cases(register, patient, case):
        register.rewrite(patient, typed, but=case)
    elif differing := contradiction(patient.identity, typed):
        raise Problem(
            409,
            f"The patient who has this ID has another {differing}. If it is the same person, file the case under "
            "them, and correct them on their page. If not, check the ID or give its issuer.",
        )
    else:
        register.rewrite(patient, patient.identity.filled_from(typed), but=case)
    return patient


def _has_other_cases(register: Register, patient: Patient, case: Case) -> bool:
    others = select(Case.id).where(Case.patient_id == patient.id, Case.id != case.id)
    return register.session.scalar(others.limit(1)) is not None


def _without_date(identity: Identity) -> Identity:
    return identity.model_copy(update={"exam_date": None})


def _on_record(register: Register, case: Case) -> Identity:
    exam_date = None if case.exam_date_assumed else case.exam_date
    return identity_on(register.session, case).model_copy(update={"exam_date": exam_date})


def _record(register: Register, caller: Caller, case: Case, before: Identity) -> None:
    signed = case.state == "signed"
    register.session.add(
        Refiling(case_id=case.id, before=stored(before) or {}, after_signing=signed, changed_by=caller.name)
    )
