from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.bodies import receive_bytes
from isthmus.app.api.cases import RowId, Wait, case_within
from isthmus.app.cases.mri_masks import measure_mask
from isthmus.app.cases.views import CaseView
from isthmus.app.service import CurrentService
from isthmus.models.inputs.limits import MAX_MASK_BYTES

FILE_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}

router = APIRouter(prefix="/api/v1/cases", tags=["Cases"])


@router.post("/{case_id}/inputs/{input_id}/mask", status_code=202, openapi_extra={"requestBody": FILE_BODY})
async def send_mask(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, input_id: RowId, wait: Wait = 0
) -> CaseView:
    """Mark the nodule of an MRI exam with a NIfTI file, which is the whole body. This adds a result."""
    content = await receive_bytes(request, max_bytes=MAX_MASK_BYTES)
    await run_in_threadpool(measure_mask, service, caller, case_id, input_id, content)
    return await case_within(service, caller, case_id, wait)
