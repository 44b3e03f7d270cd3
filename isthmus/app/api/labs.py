from contextlib import closing
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.bodies import receive_bytes
from isthmus.app.api.cases import Wait, case_within
from isthmus.app.api.multipart import read_labs, receive_form
from isthmus.app.cases.uploads import Upload
from isthmus.app.cases.views import CaseView
from isthmus.app.labs import ranges
from isthmus.app.labs.correcting import set_labs
from isthmus.app.labs.importing import Import, import_table
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService
from isthmus.models.inputs.labs.catalogue import TESTS
from isthmus.models.inputs.labs.files import MAX_TABLE_BYTES
from isthmus.models.inputs.labs.json_entry import MAX_JSON_BYTES
from isthmus.models.inputs.labs.values import ReferenceRange

# These routes read their own bodies, so FastAPI cannot describe them.
LABS_BODY = {"application/json": {"schema": {"type": "object"}, "example": {"age": 46, "tsh": "0.3 mIU/L"}}}
TABLE_FORM = {"type": "object", "required": ["files"], "properties": {"files": {"type": "string", "format": "binary"}}}

router = APIRouter(prefix="/api/v1", tags=["Lab values"])


class RangeInUse(BaseModel):
    unit: str
    low: float | None
    high: float | None
    source: Literal["site", "typical"]


class NewRange(ReferenceRange):
    unit: str


@router.put("/cases/{case_id}/labs", openapi_extra={"requestBody": {"required": True, "content": LABS_BODY}})
async def put_labs(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, wait: Wait = 0
) -> CaseView:
    """Replace all of a case's lab values and findings. What depends on them is analysed again."""
    if not (labs := read_labs(await receive_bytes(request, max_bytes=MAX_JSON_BYTES))):
        raise Problem(422, "There is no lab value or finding. Send at least one.")
    await run_in_threadpool(set_labs, service, caller, case_id, labs)
    return await case_within(service, caller, case_id, wait)


@router.post(
    "/labs/imports",
    max_body_size=2 * MAX_TABLE_BYTES,  # Past the table's own limit, whose message says more.
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": TABLE_FORM}}}},
)
async def import_labs(request: Request, service: CurrentService, caller: CurrentCaller) -> Import:
    """Make a case for each patient in a CSV or xlsx table. A bad row costs that row alone."""
    with closing(Upload(service)) as upload:
        await receive_form(request, upload)
        return await run_in_threadpool(import_table, service, caller, upload)


@router.get("/reference-ranges")
def get_ranges(service: CurrentService, caller: CurrentCaller) -> dict[str, RangeInUse]:
    """By test. They judge a value that comes without a range of its own."""
    own = ranges.get_ranges(service)
    return {
        key: RangeInUse(unit=test.unit, source="site" if key in own else "typical", **dict(own.get(key, test.typical)))
        for key, test in TESTS.items()
    }


@router.put("/reference-ranges/{test}")
def put_range(
    service: CurrentService, caller: CurrentCaller, test: str, new: Annotated[NewRange, Body()]
) -> dict[str, RangeInUse]:
    """For admins. It holds for the results made from now on."""
    ranges.set_ranges(service, {test: ranges.read_site_range(test, new.low, new.high, new.unit)})
    return get_ranges(service, caller)


@router.delete("/reference-ranges/{test}")
def delete_range(service: CurrentService, caller: CurrentCaller, test: str) -> dict[str, RangeInUse]:
    """For admins. Go back to the typical range."""
    ranges.set_ranges(service, {ranges.require_test(test).key: None})
    return get_ranges(service, caller)
