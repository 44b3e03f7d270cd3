from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId, Wait
from isthmus.app.api.multipart import receive_form
from isthmus.app.chores.views import ChoreView
from isthmus.app.chores.waiting import wait_for
from isthmus.app.datasets import creation, exports, reading, views
from isthmus.app.datasets.plans import BuildPlan, ImportPlan
from isthmus.app.service import CurrentService, Service

JPEG = "image/jpeg"
PICTURE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {JPEG: {}}}}}
# The route reads its own body, so FastAPI cannot describe it.
FILES_FORM = {
    "type": "object",
    "required": ["files"],
    "properties": {"files": {"type": "array", "items": {"type": "string", "format": "binary"}}},
}

router = APIRouter(prefix=reading.REST_PREFIX, tags=["Data sets"])


class ImportQuery(ImportPlan):
    wait: Wait = Field(0, exclude=True)


class DatasetList(BaseModel):
    datasets: list[views.DatasetSummary]


async def _checked_within(service: Service, job: ChoreView, seconds: float) -> views.DatasetView:
    await wait_for(service, job.id, seconds)
    return await run_in_threadpool(views.view_dataset, service, job.arguments["dataset_id"])


@router.get("")
def list_datasets(service: CurrentService, caller: CurrentCaller) -> DatasetList:
    """Newest first."""
    return DatasetList(datasets=views.list_datasets(service))


@router.post(
    "",
    status_code=202,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FILES_FORM}}}},
)
async def import_dataset(
    request: Request, service: CurrentService, caller: CurrentCaller, asked: Annotated[ImportQuery, Query()]
) -> views.DatasetView:
    """Send one zip, or a folder's files, each with its path in the folder as its name. A worker then checks them."""
    await run_in_threadpool(creation.require_free_name, service, asked.name)
    upload = creation.DatasetUpload(service)
    try:
        await receive_form(request, upload)
        job = await run_in_threadpool(creation.import_dataset, service, upload, asked, caller.name)
    finally:
        await run_in_threadpool(upload.close)
    return await _checked_within(service, job, asked.wait)


@router.post("/from-cases", status_code=202, max_body_size=4096)
async def build_dataset(
    service: CurrentService, caller: CurrentCaller, plan: BuildPlan, wait: Wait = 0
) -> views.DatasetView:
    """From the site's cases that have an outcome. Patients keep the split that an earlier such data set gave them."""
    job = await run_in_threadpool(creation.build_dataset, service, plan, caller.name)
    return await _checked_within(service, job, wait)


@router.get("/{dataset_id}")
async def get_dataset(
    service: CurrentService, caller: CurrentCaller, dataset_id: RowId, wait: Wait = 0
) -> views.DatasetView:
    """With the findings of its check."""
    view = await run_in_threadpool(views.view_dataset, service, dataset_id)
    return await _checked_within(service, view.job, wait) if view.job and not view.job.ended and wait else view


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(service: CurrentService, caller: CurrentCaller, dataset_id: RowId) -> None:
    """With its files and its export. Models that were trained on it stay."""
    creation.delete_dataset(service, dataset_id)


@router.get("/{dataset_id}/rows")
def list_dataset_rows(
    service: CurrentService,
    caller: CurrentCaller,
    dataset_id: RowId,
    noted: Annotated[bool, Query(description="Only the rows that were left out or moved")] = False,
    cursor: Annotated[int, Query(ge=0, lt=2**31, description="The `next_cursor` of the page before")] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> views.RowPage:
    """By line."""
    return views.list_rows(service, dataset_id, noted=noted, cursor=cursor, limit=limit)


@router.get("/{dataset_id}/pictures/{fingerprint}", **PICTURE)
def get_dataset_picture(
    service: CurrentService,
    caller: CurrentCaller,
    dataset_id: RowId,
    fingerprint: Annotated[str, Path(pattern="^[0-9a-f]{16}$")],
) -> Response:
    return FileResponse(reading.picture_file(service, dataset_id, fingerprint), media_type=JPEG)


@router.post("/{dataset_id}/export", status_code=202)
async def prepare_dataset_export(
    service: CurrentService, caller: CurrentCaller, dataset_id: RowId, wait: Wait = 0
) -> ChoreView:
    """A worker writes the rows again without tags, names or screens. This replaces an earlier export."""
    job = await run_in_threadpool(exports.start_export, service, dataset_id, caller.name)
    return await wait_for(service, job.id, wait)


@router.get("/{dataset_id}/export")
def get_dataset_export(service: CurrentService, caller: CurrentCaller, dataset_id: RowId) -> exports.ExportView:
    return exports.view_export(service, dataset_id)


@router.get("/{dataset_id}/export/sheets/{sheet}", **PICTURE)
def get_contact_sheet(service: CurrentService, caller: CurrentCaller, dataset_id: RowId, sheet: RowId) -> Response:
    return Response(exports.contact_sheet(service, dataset_id, sheet), media_type=JPEG)


@router.get("/{dataset_id}/export/pictures/{number}", **PICTURE)
def get_export_picture(service: CurrentService, caller: CurrentCaller, dataset_id: RowId, number: RowId) -> Response:
    return FileResponse(exports.export_picture(service, dataset_id, number), media_type=JPEG)


@router.put("/{dataset_id}/export/review", status_code=204, max_body_size=2**20)
def review_dataset_export(
    service: CurrentService, caller: CurrentCaller, dataset_id: RowId, review: exports.Review
) -> None:
    """Says that you have looked at every picture, and which rows must stay here."""
    exports.review_export(service, dataset_id, review, caller.name)


@router.get("/{dataset_id}/export.zip", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_dataset(service: CurrentService, caller: CurrentCaller, dataset_id: RowId) -> Response:
    """Only after a review. It is not anonymous."""
    headers = {"Content-Disposition": f'attachment; filename="dataset-{dataset_id}.zip"'}
    return StreamingResponse(exports.export_zip(service, dataset_id), media_type="application/zip", headers=headers)
