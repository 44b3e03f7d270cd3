from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.bodies import receive_bytes
from isthmus.app.inbound.lab_results import LabsReceipt, add_labs_to_case, receive_labs
from isthmus.app.service import CurrentService
from isthmus.models.inputs.labs.fhir.observations import MAX_FHIR_BYTES

TSH = {
    "resourceType": "Observation",
    "status": "final",
    "code": {"coding": [{"system": "http://loinc.org", "code": "3016-3"}]},
    "effectiveDateTime": "2026-03-27T08:30:00+01:00",
    "valueQuantity": {"value": 0.3, "system": "http://unitsofmeasure.org", "code": "m[IU]/L"},
}
# These routes read their own bodies, so FastAPI cannot describe them.
_CONTENT = {"application/fhir+json": {"schema": {"type": "object"}, "example": TSH}}
FHIR_BODY = {"requestBody": {"required": True, "content": _CONTENT}}

Issuer = Annotated[
    str | None,
    Query(max_length=64, description="The issuer of these patient IDs as DICOM names it; empty if that names none"),
]

router = APIRouter(prefix="/api/v1", tags=["Lab values"])


@router.post("/labs/fhir", openapi_extra=FHIR_BODY)
async def receive_observations(
    request: Request, service: CurrentService, caller: CurrentCaller, issuer: Issuer = None
) -> LabsReceipt:
    """Take a FHIR R4 Observation, or a Bundle of them, with LOINC codes. Each patient and day gets one case."""
    body = await receive_bytes(request, max_bytes=MAX_FHIR_BYTES)
    return await run_in_threadpool(receive_labs, service, caller, body, issuer=issuer)


@router.post("/cases/{case_id}/labs/fhir", openapi_extra=FHIR_BODY)
async def add_observations(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str
) -> LabsReceipt:
    """The same into a case that exists. Its other values stay, and of each test the latest result counts."""
    body = await receive_bytes(request, max_bytes=MAX_FHIR_BYTES)
    return await run_in_threadpool(add_labs_to_case, service, caller, case_id, body)
