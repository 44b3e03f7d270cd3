"""Add, try, activate and roll back model versions."""

from contextlib import closing
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Request
from pydantic import BaseModel, ConfigDict
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import Wait
from isthmus.app.api.models import VersionSummary, needs_token
from isthmus.app.api.multipart import receive_form
from isthmus.app.cases.uploads import Upload
from isthmus.app.chores.views import ChoreView
from isthmus.app.chores.waiting import wait_for
from isthmus.app.problems import Problem
from isthmus.app.registry import previews, promotion, transfer, versions
from isthmus.app.registry.tables import Action
from isthmus.app.service import CurrentService

ZIP = {"type": "string", "format": "binary"}
BUNDLE_FORM = {"type": "object", "required": ["files"], "properties": {"files": ZIP}}

router = APIRouter(
    prefix="/api/v1/admin/models", tags=["Model versions"], dependencies=[Depends(needs_token)], max_body_size=16 * 1024
)


class HistoryLine(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    action: Action
    actor: str
    note: str
    reason: str
    at: datetime


class Rollback(BaseModel):
    active: str | None


@router.post(
    "",
    status_code=201,
    max_body_size=transfer.MAX_BUNDLE_BYTES,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": BUNDLE_FORM}}}},
)
async def upload_model(request: Request, service: CurrentService, caller: CurrentCaller) -> VersionSummary:
    """Adds a zipped bundle as a candidate. Sending the same one again changes nothing."""
    with closing(Upload(service)) as upload:
        await receive_form(request, upload)
        upload.end_file()
        if len(upload.files) != 1:
            raise Problem(422, "Send one file in `files`: a zip of the bundle's folder.")
        row = await run_in_threadpool(
            transfer.import_bundle, service, upload.files[0].path, upload.scratch, by=caller.name, origin="Uploaded"
        )
    return VersionSummary.model_validate(row)


@router.get(
    "/{version}/bundle",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {"schema": ZIP}}}},
)
def download_model(service: CurrentService, version: str) -> StreamingResponse:
    bundle = versions.stored_bundle(service, version)
    headers = {"Content-Disposition": f'attachment; filename="{bundle.manifest.version}.zip"'}
    return StreamingResponse(transfer.zipped(bundle), media_type="application/zip", headers=headers)


@router.get("/{version}/history")
def get_model_history(service: CurrentService, version: str) -> list[HistoryLine]:
    """Newest first."""
    events = versions.history_of(service, versions.get_version(service, version).version)
    return [HistoryLine.model_validate(each) for each in events]


@router.get("/{version}/activation")
def assess_model(service: CurrentService, version: str) -> promotion.Assessment:
    """What stands in the way of activating it, and how it compares with the active version."""
    return promotion.assess(service, version)


@router.post("/{version}/activation", status_code=202)
async def activate_model(
    service: CurrentService,
    caller: CurrentCaller,
    version: str,
    reason: Annotated[str, Body(embed=True, max_length=promotion.LONGEST_REASON)] = "",
    wait: Wait = 0,
) -> ChoreView:
    """A worker runs its self-test, then switches. A version that is significantly worse needs a `reason`."""
    chore = await run_in_threadpool(promotion.start_activation, service, version, reason, by=caller.name)
    return await wait_for(service, chore.id, wait)


@router.post("/{version}/rollback")
def roll_back_model(service: CurrentService, caller: CurrentCaller, version: str) -> Rollback:
    """Returns at once to what this active version replaced."""
    return Rollback(active=promotion.roll_back(service, version, by=caller.name))


@router.post("/{version}/retirement", status_code=204)
def retire_model(service: CurrentService, caller: CurrentCaller, version: str) -> None:
    """Sets a candidate aside."""
    promotion.retire(service, version, by=caller.name)


@router.post("/{version}/preview", status_code=202)
async def preview_model(
    service: CurrentService,
    caller: CurrentCaller,
    version: str,
    inputs: Annotated[int | None, Body(embed=True, ge=1, le=previews.MOST_INPUTS)] = None,
    wait: Wait = 0,
) -> ChoreView:
    """Runs it on the site's newest `inputs`: by default 200, or 10 slides. No result changes."""
    chore = await run_in_threadpool(previews.start_preview, service, version, inputs, by=caller.name)
    return await wait_for(service, chore.id, wait)


@router.get("/{version}/preview")
def get_model_preview(service: CurrentService, caller: CurrentCaller, version: str) -> previews.Preview:
    """Which inputs would change zone, by the latest preview."""
    return previews.get_preview(service, caller, version)
