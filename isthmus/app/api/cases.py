import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import AfterValidator
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import Caller, CurrentCaller
from isthmus.app.api.bodies import receive_object
from isthmus.app.api.multipart import receive_form
from isthmus.app.cases import creation, reading
from isthmus.app.cases.uploads import Upload
from isthmus.app.cases.views import CasePage, CaseView
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service
from isthmus.app.viewer.corrections import correct
from isthmus.app.worklist import listing
from isthmus.models.tasks.nodule.corrections import CORRECTIONS

MAX_WAIT_SECONDS = 600
MAX_OPTIONS_BYTES = 2**20
RECHECK_SECONDS = 2  # In case the word that a job has ended is lost.

Wait = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description=f"Reply once the case has finished, or after so many seconds (up to {MAX_WAIT_SECONDS})",
    ),
]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A retry with the same key and files gets the same case"),
    # The draft standard quotes the key, and most clients do not.
    AfterValidator(lambda key: key and (key.strip('"') or key)),
]
RowId = Annotated[int, Path(ge=1, lt=2**31)]

# The route reads its own body, so FastAPI cannot describe it.
UPLOAD_FORM = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "labs": {"type": "string", "default": "", "description": 'As JSON: {"age": 46, "tsh": "0.3 mIU/L"}'},
        "patient": {"type": "string", "default": "", "description": 'As JSON: {"identifier": "7", "name": "…"}'},
    },
}

router = APIRouter(prefix="/api/v1/cases", tags=["Cases"])


@router.post(
    "",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": UPLOAD_FORM}}}},
)
async def create_case(
    request: Request,
    response: Response,
    service: CurrentService,
    caller: CurrentCaller,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> CaseView:
    """One patient's files, lab values or both make one case. It is durable before the reply is sent."""
    upload = Upload(service)
    with service.waiters.watch(upload.case_id) as job_ended:
        try:
            await receive_form(request, upload)
            case_id = await run_in_threadpool(
                creation.create_case, service, caller, upload, idempotency_key=idempotency_key
            )
        finally:
            await run_in_threadpool(upload.close)  # Removing a large zip takes a while.
        if wait >= RECHECK_SECONDS and case_id == upload.case_id:
            # Looking at a new case before any job has ended would only take time from the worker.
            wait -= await _seconds_until(job_ended, at_most=RECHECK_SECONDS)
    response.headers["Location"] = f"{router.prefix}/{case_id}"
    return await case_within(service, caller, case_id, wait)


@router.post("/sample", status_code=201)
async def create_sample(response: Response, service: CurrentService, caller: CurrentCaller, wait: Wait = 0) -> CaseView:
    """A case of one simulated frame, to try things with. It stays out of statistics and deliveries."""
    case_id = await run_in_threadpool(creation.create_sample_case, service, caller)
    response.headers["Location"] = f"{router.prefix}/{case_id}"
    return await case_within(service, caller, case_id, wait)


@router.get("")
def list_cases(
    service: CurrentService, caller: CurrentCaller, asked: Annotated[listing.Selection, Query()]
) -> CasePage:
    """Newest first. A client sees only the cases that it sent."""
    return listing.list_cases(service, caller, asked, cursor=asked.cursor, limit=asked.limit)


@router.get("/{case_id}")
async def get_case(service: CurrentService, caller: CurrentCaller, case_id: str, wait: Wait = 0) -> CaseView:
    return await case_within(service, caller, case_id, wait)


@router.post(
    "/{case_id}/inputs/{input_id}/runs",
    status_code=202,
    openapi_extra={"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}},
)
async def analyse_again(
    request: Request,
    service: CurrentService,
    caller: CurrentCaller,
    case_id: str,
    input_id: RowId,
    wait: Wait = 0,
    revision: Annotated[int | None, Query(ge=0)] = None,
) -> CaseView:
    """Add a result from the models that are active now. It becomes current, and the earlier ones are kept.

    The body may hold options. Those of the last run carry over, unless the body replaces them or sets them to null.
    An ultrasound file's `boxes`, `removed` and `scales` are a physician's to set, with the exam's `revision`.
    """
    options = await receive_object(request, max_bytes=MAX_OPTIONS_BYTES)
    if CORRECTIONS.isdisjoint(options):
        await run_in_threadpool(creation.rerun_input, service, caller, case_id, input_id, options)
    elif revision is None:
        caller.require("physician")
        raise Problem(422, "Boxes and scales replace the earlier ones, so add `?revision=` as you last read it.")
    else:
        await run_in_threadpool(correct, service, caller, case_id, input_id, revision, lambda _: options)
    return await case_within(service, caller, case_id, wait)


@router.get(
    "/{case_id}/results/{result_id}/files/{name}",
    response_class=FileResponse,
    responses={200: {"content": {"image/*": {}}}},
)
def get_picture(
    service: CurrentService, caller: CurrentCaller, case_id: str, result_id: RowId, name: str
) -> FileResponse:
    """A picture that a result names, such as a judged frame."""
    path = reading.derived_file(service, caller, case_id, result_id, name)
    return FileResponse(path, headers={"Cache-Control": "no-store"})


async def case_within(service: Service, caller: Caller, case_id: str, seconds: float) -> CaseView:
    finished = await first_answer(
        service, case_id, seconds, partial(reading.get_finished_case, service, caller, case_id)
    )
    return finished or await run_in_threadpool(reading.get_case, service, caller, case_id)


async def first_answer[T](service: Service, case_id: str, seconds: float, ask: Callable[[], T | None]) -> T | None:
    """Asks now, and again whenever one of the case's jobs ends."""
    deadline = time.monotonic() + min(seconds, MAX_WAIT_SECONDS)
    with service.waiters.watch(case_id) as job_ended:
        while time.monotonic() < deadline and not service.waiters.closed:
            job_ended.clear()
            if answer := await run_in_threadpool(ask):
                return answer
            await _seconds_until(job_ended, at_most=min(deadline - time.monotonic(), RECHECK_SECONDS))
    return None


async def _seconds_until(event: asyncio.Event, *, at_most: float) -> float:
    started = time.monotonic()
    with suppress(TimeoutError):
        async with asyncio.timeout(at_most):
            await event.wait()
    return time.monotonic() - started
