"""A patient's page, and the page on which a case is filed."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.cases.reading import get_case
from isthmus.app.pages.forms import Fields
from isthmus.app.pages.rendering import render, see
from isthmus.app.patients.filing import Correction, Filing, correct_patient, file_case
from isthmus.app.patients.reading import get_filing, get_patient
from isthmus.app.patients.splitting import split_case
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService
from isthmus.app.worklist.listing import list_cases

router = APIRouter()


@router.get("/patients/{patient_id}")
def patient_page(request: Request, service: CurrentService, caller: CurrentCaller, patient_id: str) -> Response:
    patient = get_patient(service, caller, patient_id)
    return render(request, "patients/patient.html", patient=patient, values=dict(patient))


@router.post("/patients/{patient_id}")
def correct(
    request: Request, service: CurrentService, caller: CurrentCaller, patient_id: str, revision: int, fields: Fields
) -> Response:
    try:
        correct_patient(service, caller, patient_id, revision, Correction.read(fields))
    except Problem as problem:
        patient = get_patient(service, caller, patient_id)
        return render(request, "patients/patient.html", problem=problem, patient=patient, values=fields)
    return see(f"/patients/{patient_id}")


@router.get("/cases/{case_id}/filing")
def filing_page(request: Request, service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    return _filing_page(request, service, caller, case_id)


@router.post("/cases/{case_id}/filing")
def file(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, revision: int, fields: Fields
) -> Response:
    try:
        file_case(service, caller, case_id, revision, Filing.read(fields))
    except Problem as problem:
        typed = None if "patient_id" in fields else fields
        return _filing_page(request, service, caller, case_id, problem=problem, typed=typed)
    return see(f"/cases/{case_id}")


@router.post("/cases/{case_id}/filing/search")
def find_patient(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, revision: int, fields: Fields
) -> Response:
    """The part of the page that search.js swaps in."""
    try:
        page = list_cases(service, caller, search=fields.get("text", ""))
    except Problem as problem:
        return render(request, "patients/found.html", problem=problem)
    found = {each.patient.id: each.patient for each in page.cases if each.patient}
    action = f"/cases/{get_case(service, caller, case_id).id}/filing?revision={revision}"
    return render(request, "patients/found.html", found=list(found.values()), more=page.next_cursor, action=action)


@router.post("/cases/{case_id}/split")
def split(service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    split_case(service, caller, case_id)
    return see(f"/cases/{case_id}")


def _filing_page(
    request: Request,
    service: CurrentService,
    caller: CurrentCaller,
    case_id: str,
    *,
    problem: Problem | None = None,
    typed: Mapping[str, str] | None = None,
) -> Response:
    # The revision comes first, so that it is never newer than what the page shows.
    filing, case = get_filing(service, caller, case_id), get_case(service, caller, case_id)
    if case.hold in ("mixed", "split"):
        return see(f"/cases/{case_id}")
    known = dict(case.identity or {}) | dict(case.patient or {})
    if known.get("birth_date"):
        known["age_years"] = None  # It would outlive a correction of either date.
    known["exam_date"] = None if case.exam_date_assumed else case.exam_date
    return render(request, "patients/filing.html", problem=problem, case=case, filing=filing, values=typed or known)
