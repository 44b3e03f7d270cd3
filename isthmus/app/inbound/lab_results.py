"""Put FHIR Observations into cases. Of each test a case holds the latest result."""

import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.audit.events import record
from isthmus.app.cases.creation import create_case
from isthmus.app.cases.locking import case_to_change
from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import Case
from isthmus.app.cases.uploads import Upload
from isthmus.app.inbound.tables import LabResult
from isthmus.app.labs.correcting import replace_labs
from isthmus.app.patients.register import Register, identity_on, open_register, stated
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.app.worklist.states import HOLD_REASONS
from isthmus.models.inputs.identity import Identity, contradiction, merged, people_in
from isthmus.models.inputs.labs.fhir.merging import Merge, Outcome, merge
from isthmus.models.inputs.labs.fhir.observations import Observed, Reading, Result, read_observations
from isthmus.models.inputs.labs.fhir.subjects import Subject
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.values import Labs


class ObservationReceipt(BaseModel):
    place: str = Field(description='In the request, such as "Bundle.entry[2].resource"')
    outcome: Outcome | Literal["passed_over"] = Field(description="`unchanged`: the case has it, or a later one")
    test: str | None = None
    case_id: str | None = None
    reason: str | None = Field(None, description="Why it was passed over")


class LabsReceipt(BaseModel):
    case_ids: list[str]
    observations: list[ObservationReceipt]


def receive_labs(service: Service, caller: Caller, body: bytes, *, issuer: str | None) -> LabsReceipt:
    """Makes a case for each patient and day, which that caller's later Observations join."""
    reading = _read(body, issuer)
    groups: dict[tuple[Subject, date | None], list[Observed]] = defaultdict(list)
    for each in reading.observed:
        groups[each.subject, each.day].append(each)
    receipts = []
    for (subject, day), observed in groups.items():
        # Without a subject, only the very same request can be told to be of the same patient.
        patient = subject.key or (hashlib.sha256(body).hexdigest(), subject.identity.model_dump_json())
        key = hashlib.sha256(json.dumps([patient, str(day or date.today())]).encode()).hexdigest()
        receipts += _into_case_of_day(service, caller, key, observed)
    return _receipt(reading, receipts)


def add_labs_to_case(service: Service, caller: Caller, case_id: str, body: bytes) -> LabsReceipt:
    # FHIR names an issuer by a URI and DICOM by a word, so issuers cannot be compared.
    reading = _read(body, issuer="")
    subjects = [each.subject for each in reading.observed]
    identities = [each.identity.model_copy(update={"age_years": None}) for each in subjects]
    if len({each.key for each in subjects} - {None}) > 1 or len(people_in(identities, at_most=1)) > 1:
        raise Problem(422, "These Observations are of several patients, and a case holds one patient's values.")
    with open_register(service) as register:
        case = _locked(register.session, require_case(register.session, caller, case_id))
        if case.hold in ("mixed", "split"):
            raise Problem(409, HOLD_REASONS[case.hold])
        if differing := _contradiction(register.session, caller, case, merged(identities)):
            raise Problem(409, f"The Observations' patient has another {differing} than the case's.")
        receipts = _apply(register, caller, case, _merged_into(register.session, case, reading.observed))
    return _receipt(reading, receipts)


def _read(body: bytes, issuer: str | None) -> Reading:
    try:
        reading = read_observations(body, issuer=issuer)
    except LabsError as error:
        raise Problem(422, f"Nothing was stored. {error}") from None
    if not reading.names_a_test:
        raise Problem(422, "No Observation has the LOINC code of a test that Isthmus reads, such as 3016-3 for TSH.")
    return reading


def _into_case_of_day(
    service: Service, caller: Caller, key: str, observed: Sequence[Observed]
) -> list[ObservationReceipt]:
    """A case that is signed, or filed under someone else by now, is followed by the next."""
    identity = observed[0].subject.identity.model_copy(update={"exam_date": observed[0].day})
    for number in itertools.count():
        numbered = f"fhir-{key}-{number}"
        if not (case_id := _find_or_open(service, caller, numbered, identity, observed)):
            break
        with open_register(service) as register:
            case = _locked(register.session, require_case(register.session, caller, case_id))
            if case.hold != "split" and not _contradiction(register.session, caller, case, identity):
                result = _merged_into(register.session, case, observed)
                if case.state != "signed" or not result.changes_values:
                    return _apply(register, caller, case, result)
    return [ObservationReceipt(place=each.place, outcome="unchanged", test=each.result.test) for each in observed]


def _find_or_open(
    service: Service, caller: Caller, key: str, identity: Identity, observed: Sequence[Observed]
) -> str | None:
    """None where there is no case, and the Observations only withdraw values."""

    def find() -> str | None:
        with service.database.read() as session:
            return session.scalar(select(Case.id).filter_by(owner_id=caller.id, idempotency_key=key))

    if case_id := find():
        return case_id
    if not (labs := merge(Labs(), {}, observed).labs).tests:
        return None
    with closing(Upload(service)) as upload:
        upload.labs, upload.identity = labs, identity
        try:
            return create_case(service, caller, upload, idempotency_key=key)
        except Problem:
            if case_id := find():  # Another Observation of that day got there first.
                return case_id
            raise


def _locked(session: Session, case: Case) -> Case:
    session.refresh(case, with_for_update=True)
    return case


def _contradiction(session: Session, caller: Caller, case: Case, sent: Identity) -> str | None:
    """A client must not learn what the register knows, so for it only the ID comes from there."""
    known = identity_on(session, case)
    if not caller.may("physician"):
        known = stated(case).model_copy(update={"identifier": known.identifier})
    of_labs = Identity(identifier=(case.labs or {}).get("patient_id"))
    return contradiction(known.filled_from(of_labs), sent)


def _merged_into(session: Session, case: Case, observed: Sequence[Observed]) -> Merge:
    rows = session.scalars(select(LabResult).filter_by(case_id=case.id))
    sources = {row.test: Result.model_validate(row.observation) for row in rows}
    return merge(Labs.model_validate(case.labs or {}), sources, observed)


def _apply(register: Register, caller: Caller, case: Case, result: Merge) -> list[ObservationReceipt]:
    session = register.session
    if result.changes_values:
        replace_labs(register, case_to_change(session, caller, case.id), result.labs)
        record(session, caller.id, "received", "FHIR lab values", case_id=case.id)
    for test, source in result.sources.items():
        session.merge(LabResult(case_id=case.id, test=test, observation=source.model_dump(mode="json")))
    return [
        ObservationReceipt(place=each.place, outcome=outcome, test=each.result.test, case_id=case.id)
        for each, outcome in result.outcomes
    ]


def _receipt(reading: Reading, receipts: Sequence[ObservationReceipt]) -> LabsReceipt:
    passed_over = [
        ObservationReceipt(place=place, outcome="passed_over", reason=reason)
        for place, reason in reading.passed_over.items()
    ]
    return LabsReceipt(
        case_ids=list(dict.fromkeys(each.case_id for each in receipts if each.case_id)),
        observations=[*receipts, *passed_over],
    )
