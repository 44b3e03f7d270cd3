"""File a new case by what its upload says. Whatever is in doubt waits for a physician."""

from collections.abc import Sequence
from datetime import date

from isthmus.app.cases.queueing import queue_first
from isthmus.app.cases.tables import Case, Input
from isthmus.app.patients.register import Register, stated, stored
from isthmus.models.inputs.identity import Identity, contradiction, identity_of, is_placeholder, merged, people_in
from isthmus.models.inputs.labs.values import LABS, Labs
from isthmus.models.inputs.source import ULTRASOUND, Source


def identity_in(source: Source, labs: Labs | None) -> Identity:
    if source.kind != LABS:
        return identity_of(source)
    identifier = labs and labs.patient_id
    return Identity(identifier=identifier if identifier and not is_placeholder(identifier) else None)


def admit(register: Register, case: Case, inputs: Sequence[Input], typed: Identity) -> None:
    """Add a case with its inputs and their jobs."""
    session = register.session
    _settle_identity(register, case, inputs, typed)
    session.add(case)
    session.flush()
    for position, each in enumerate(inputs):
        each.case_id, each.position = case.id, position
    session.add_all(inputs)
    session.flush()
    register.derive(case, inputs)
    register.queued.update(queue_first(session, case, inputs))


def _settle_identity(register: Register, case: Case, inputs: Sequence[Input], typed: Identity) -> None:
    in_files = [stated(each) for each in inputs]
    if len(people_in(in_files, at_most=1)) > 1:
        case.hold, identity = "mixed", typed
    else:
        identity = typed.filled_from(merged(in_files))
        # The ID column of a table of lab values may only count its rows, so alone it names no patient.
        vouched = typed.identifier or any(stated(each).identifier for each in inputs if each.kind != LABS)
        if contradiction(typed, merged(in_files)):
            case.hold, identity = "conflict", typed
        elif vouched:
            _join_patient(register, case, identity)
    case.identity = stored(identity.model_copy(update={"exam_date": None}))
    if examined := typed.exam_date or _exam_date(inputs):
        case.exam_date, case.exam_date_assumed = examined, False


def _join_patient(register: Register, case: Case, identity: Identity) -> None:
    patient = register.find_or_add(identity)
    if contradiction(patient.identity, identity):
        case.hold = "conflict"
    else:
        register.rewrite(patient, patient.identity.filled_from(identity))
        case.patient_id = patient.id


def _exam_date(inputs: Sequence[Input]) -> date | None:
    """Follow-up counts from the ultrasound, so a later slide or MRI does not date the case."""
    dates = [(each.kind == ULTRASOUND, day) for each in inputs if (day := stated(each).exam_date)]
    return max(dates)[1] if dates else None
