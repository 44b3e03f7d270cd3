from fastapi import APIRouter

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId
from isthmus.app.erasure import plans, requests, retention
from isthmus.app.erasure.requests import Confirmation, ErasureView
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/api/v1/admin", tags=["Erasure"], max_body_size=16 * 1024)


@router.get("/patients/{patient_id}/erasure")
def preview_erasure_of_patient(service: CurrentService, caller: CurrentCaller, patient_id: str) -> plans.Plan:
    """What would go, and what to confirm it with. `patient_id` is the random `id` in a case's `patient`."""
    return plans.plan_for_patient(service, caller, patient_id)


@router.post("/patients/{patient_id}/erasure", status_code=202)
def erase_patient(service: CurrentService, caller: CurrentCaller, patient_id: str, body: Confirmation) -> ErasureView:
    """It cannot be undone. Unless its `state` is done, it goes on by itself."""
    return requests.erase(service, caller, plans.plan_for_patient(service, caller, patient_id), body)


@router.get("/cases/{case_id}/erasure")
def preview_erasure_of_case(service: CurrentService, caller: CurrentCaller, case_id: str) -> plans.Plan:
    """For a case that is filed under no patient."""
    return plans.plan_for_case(service, caller, case_id)


@router.post("/cases/{case_id}/erasure", status_code=202)
def erase_case(service: CurrentService, caller: CurrentCaller, case_id: str, body: Confirmation) -> ErasureView:
    return requests.erase(service, caller, plans.plan_for_case(service, caller, case_id), body)


@router.get("/erasures")
def list_erasures(service: CurrentService, caller: CurrentCaller) -> list[ErasureView]:
    """The newest 20. The audit trail has them all."""
    return requests.list_erasures(service)


@router.get("/erasures/{erasure_id}")
def get_erasure(service: CurrentService, caller: CurrentCaller, erasure_id: RowId) -> ErasureView:
    return requests.get_erasure(service, erasure_id)


@router.get("/retention")
def get_retention(service: CurrentService, caller: CurrentCaller) -> retention.Retention:
    return retention.get_retention(service)


@router.put("/retention")
def set_retention(service: CurrentService, caller: CurrentCaller, body: retention.Period) -> retention.Retention:
    """The first run is a day later, so that a wrong period can be put right."""
    retention.set_retention(service, caller, body)
    return retention.get_retention(service)
