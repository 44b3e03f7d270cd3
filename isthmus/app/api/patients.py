"""For physicians: the worklist, patients, and whose case is whose."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.exams import Revision
from isthmus.app.cases.reading import get_case
from isthmus.app.cases.views import CasePage, CaseSummary, CaseView
from isthmus.app.patients import filing, reading, splitting
from isthmus.app.service import CurrentService
from isthmus.app.worklist import listing

router = APIRouter(prefix="/api/v1", tags=["Patients"], max_body_size=16 * 1024)


class Search(listing.Selection):
    text: str = Field(description="The beginnings of words of a name, a patient ID or a case ID")


class Parts(BaseModel):
    cases: list[CaseSummary]


@router.post("/worklist/search")
def search(service: CurrentService, caller: CurrentCaller, body: Search) -> CasePage:
    """It is a POST so that no name or ID gets into a URL."""
    return listing.list_cases(service, caller, body, search=body.text, cursor=body.cursor, limit=body.limit)


@router.get("/worklist/counts")
def count_waiting(service: CurrentService, caller: CurrentCaller) -> listing.Counts:
    return listing.count_waiting(service)


@router.get("/patients/{patient_id}")
def get_patient(service: CurrentService, caller: CurrentCaller, patient_id: str) -> reading.PatientRecord:
    """`patient_id` is the random `id` in a case's `patient`."""
    return reading.get_patient(service, caller, patient_id)


@router.put("/patients/{patient_id}")
def correct_patient(
    service: CurrentService, caller: CurrentCaller, patient_id: str, revision: int, body: filing.Correction
) -> reading.PatientRecord:
    """Replaces all fields, for all of the patient's cases. `revision` is the patient's, as last read."""
    filing.correct_patient(service, caller, patient_id, revision, body)
    return reading.get_patient(service, caller, patient_id)


@router.get("/exams/{case_id}/filing")
def get_filing(service: CurrentService, caller: CurrentCaller, case_id: str) -> reading.FilingRecord:
    return reading.get_filing(service, caller, case_id)


@router.put("/exams/{case_id}/filing")
def file_case(
    service: CurrentService, caller: CurrentCaller, case_id: str, revision: Revision, body: filing.Filing
) -> CaseView:
    """File, move or unfile a case, or date it. On leaving a patient, its nodules lose their links."""
    filing.file_case(service, caller, case_id, revision, body)
    return get_case(service, caller, case_id)


@router.post("/exams/{case_id}/split")
def split_case(service: CurrentService, caller: CurrentCaller, case_id: str) -> Parts:
    """Make a new case of each patient and each day's ultrasound in an upload. Asking again gives the same cases."""
    splitting.split_case(service, caller, case_id)
    return Parts(cases=reading.get_filing(service, caller, case_id).parts)
