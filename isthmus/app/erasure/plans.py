"""What an erasure would take, for the admin to confirm."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, CompoundSelect, func, select, union
from sqlalchemy.orm import InstrumentedAttribute, Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import Case, Input
from isthmus.app.cases.views import CaseSummary
from isthmus.app.patients.reading import require_patient
from isthmus.app.patients.tables import Patient, Refiling
from isthmus.app.patients.views import PatientView
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.worklist.listing import summaries

MOST_MENTIONS = 200


class Plan(BaseModel):
    patient: PatientView | None
    cases: list[CaseSummary] = Field(description="These go, with any upload that one of them was split from")
    mentions: list[CaseSummary] = Field(
        description="They state the patient's ID but are not filed under them, so they may be someone else's. "
        "They stay, except those with no patient that are named in `also`"
    )
    confirm: str = Field(description="Send this as `confirm`: the patient's ID, or the start of the case's")


def plan_for_patient(site: Site, caller: Caller, patient_id: str) -> Plan:
    with site.database.read() as session:
        patient = require_patient(session, caller, patient_id)
        going = with_originals(session, cases_of(session, patient_id))
        others = select(Case.id).where(Case.id.in_(_mentioning(patient)), Case.id.not_in(going))
        mentions = session.scalars(others.order_by(Case.created_at.desc()).limit(MOST_MENTIONS)).all()
        return Plan(
            patient=PatientView.model_validate(patient, from_attributes=True),
            cases=summaries(session, caller, going),
            mentions=summaries(session, caller, mentions),
            confirm=patient.identifier,
        )


def plan_for_case(site: Site, caller: Caller, case_id: str) -> Plan:
    with site.database.read() as session:
        if require_case(session, caller, case_id).patient_id:
            raise Problem(
                409,
                "This case is filed under a patient. Erase the patient or, to erase this case alone, "
                "first file it under no patient.",
            )
        cases = summaries(session, caller, with_originals(session, [case_id]))
    return Plan(patient=None, cases=cases, mentions=[], confirm=case_id[:8])


def _mentioning(patient: Patient) -> CompoundSelect:
    return union(
        select(Case.id).where(states_id_of(Case.identity, patient)),
        select(Input.case_id).where(states_id_of(Input.identity, patient)),
        # Its report was signed for this patient before it was moved.
        select(Refiling.case_id).where(Refiling.after_signing, states_id_of(Refiling.before, patient)),
    )


def cases_of(session: Session, patient_id: str) -> list[str]:
    return list(session.scalars(select(Case.id).filter_by(patient_id=patient_id).order_by(Case.created_at.desc())))


def with_originals(session: Session, case_ids: Collection[str]) -> list[str]:
    """An upload that was split still holds its parts' files. Its other parts have their own, and lose nothing."""
    found = list(case_ids)
    originals = select(Case.split_from).where(Case.id.in_(found), Case.split_from.is_not(None)).distinct()
    further = [each for each in session.scalars(originals) if each and each not in found]
    return with_originals(session, found + further) if further else found


def states_id_of(identity: InstrumentedAttribute[Any], patient: Patient) -> ColumnElement[bool]:
    """`identity` is a stored `Identity`. An issuer that either leaves out shows no difference."""
    same = func.lower(identity["identifier"].as_string()) == func.lower(patient.identifier)
    if not patient.issuer:
        return same
    issuer = func.coalesce(identity["issuer"].as_string(), patient.issuer)
    return same & (func.lower(issuer) == func.lower(patient.issuer))
