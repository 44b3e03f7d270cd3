from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Path
from fastapi.responses import FileResponse
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId, Wait, case_within, first_answer
from isthmus.app.api.exams import Revision
from isthmus.app.cases.views import CaseView
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service
from isthmus.app.viewer import corrections, pictures, runs
from isthmus.models.inputs.limits import MAX_FRAMES

PICTURE_WAIT_SECONDS = 45
FrameIndex = Annotated[int, Path(ge=0, lt=MAX_FRAMES, description="From 0")]
RESULT = "/cases/{case_id}/results/{result_id}"
INPUT = "/exams/{case_id}/inputs/{input_id}"


@dataclass
class _Correction:
    service: CurrentService
    caller: CurrentCaller
    case_id: str
    input_id: RowId
    revision: Revision
    wait: Wait = 0

    async def apply(self, change: Callable[[corrections.Correcting], corrections.NewOptions]) -> CaseView:
        service, caller, case_id = self.service, self.caller, self.case_id
        await run_in_threadpool(corrections.correct, service, caller, case_id, self.input_id, self.revision, change)
        return await case_within(service, caller, case_id, self.wait)


Correction = Annotated[_Correction, Depends()]

router = APIRouter(prefix="/api/v1", tags=["Viewer"], max_body_size=4096)


@router.post(f"{INPUT}/boxes", status_code=202)
async def change_box(correction: Correction, change: corrections.BoxChange) -> CaseView:
    """Add, move, resize or delete one box. This adds a result, and a nodule's view follows its box."""
    return await correction.apply(partial(corrections.change_box, change=change))


@router.delete(f"{INPUT}/boxes", status_code=202)
async def restore_boxes(correction: Correction) -> CaseView:
    """Go back to the finder's boxes. This adds a result."""
    return await correction.apply(lambda _: {"boxes": None, "removed": None})


@router.put(f"{INPUT}/scale", status_code=202)
async def set_scale(correction: Correction, ruler: corrections.Ruler) -> CaseView:
    """For a file that states no scale. This adds a result."""
    return await correction.apply(partial(corrections.set_scale, ruler=ruler))


@router.delete(f"{INPUT}/scale", status_code=202)
async def remove_scale(correction: Correction) -> CaseView:
    return await correction.apply(lambda _: {"scales": None})


@router.get("/cases/{case_id}/inputs/{input_id}/runs")
def list_runs(service: CurrentService, caller: CurrentCaller, case_id: str, input_id: RowId) -> list[runs.RunView]:
    """Every result that the input has had, oldest first."""
    return runs.list_runs(service, caller, case_id, input_id)


@router.get(f"{RESULT}/frames/{{index}}", response_class=FileResponse, responses={200: {"content": {"image/jpeg": {}}}})
async def get_frame(
    service: CurrentService, caller: CurrentCaller, case_id: str, result_id: RowId, index: FrameIndex
) -> FileResponse:
    """Any frame of an ultrasound loop."""
    order = await run_in_threadpool(pictures.order_frame, service, caller, case_id, result_id, index)
    return await _once_drawn(service, case_id, order)


@router.get(
    f"{RESULT}/heat-maps/{{index}}", response_class=FileResponse, responses={200: {"content": {"image/png": {}}}}
)
async def get_heat_map(
    service: CurrentService, caller: CurrentCaller, case_id: str, result_id: RowId, index: FrameIndex
) -> FileResponse:
    """To lay over a frame with a finding. Hiding an orange patch lowers the classifier's vote, a blue one raises it."""
    order = await run_in_threadpool(pictures.order_heat_map, service, caller, case_id, result_id, index)
    return await _once_drawn(service, case_id, order)


async def _once_drawn(service: Service, case_id: str, order: pictures.Order) -> FileResponse:
    if path := await first_answer(service, case_id, PICTURE_WAIT_SECONDS, partial(pictures.collect, service, order)):
        return FileResponse(path)
    raise Problem(503, "The workers are busy, and have not drawn this picture yet.", headers={"Retry-After": "5"})
