"""Import, build, check, export and delete data sets. An import is sent to REST by the page's script."""

from collections.abc import Mapping
from typing import Annotated, get_args

from fastapi import APIRouter, Form, Query, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId
from isthmus.app.datasets import creation, exports, views
from isthmus.app.datasets.plans import BuildPlan, BuildTask, read_plan
from isthmus.app.datasets.reading import PAGE_PREFIX, find_dataset, require_ready
from isthmus.app.datasets.tables import MAX_NAME_LENGTH
from isthmus.app.datasets.trees import MAX_DATASET_FILES
from isthmus.app.pages.forms import Fields
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service
from isthmus.models.inputs.limits import MAX_UPLOAD_BYTES

KIND_TITLES = {"ultrasound": "Ultrasound", "mri": "MRI", "slide": "Slide", "labs": "Lab"}
ROWS_ON_A_PAGE = 100

router = APIRouter(prefix=PAGE_PREFIX)


def _list(request: Request, service: Service, typed: Mapping[str, str], problem: Problem | None = None) -> Response:
    return render(
        request,
        "admin/datasets.html",
        problem=problem,
        datasets=views.list_datasets(service),
        typed=typed,
        kinds=KIND_TITLES,
        tasks=get_args(BuildTask),
        max_name_length=MAX_NAME_LENGTH,
        max_files=MAX_DATASET_FILES,
        max_bytes=MAX_UPLOAD_BYTES,
    )


def _one(request: Request, service: Service, dataset_id: int, cursor: int, problem: Problem | None = None) -> Response:
    dataset = views.view_dataset(service, dataset_id)
    noted = views.list_rows(service, dataset_id, noted=True, cursor=cursor, limit=ROWS_ON_A_PAGE)
    return render(request, "admin/dataset.html", problem=problem, dataset=dataset, noted=noted, kinds=KIND_TITLES)


def _export(request: Request, service: Service, dataset_id: int, problem: Problem | None = None) -> Response:
    return render(
        request,
        "admin/dataset_export.html",
        problem=problem,
        dataset=require_ready(find_dataset(service, dataset_id)),
        job=creation.latest_job(service, creation.EXPORT, dataset_id),
        export=exports.view_export(service, dataset_id) if exports.has_export(service, dataset_id) else None,
        notice=exports.NOT_ANONYMOUS,
    )


@router.get("")
def datasets_page(request: Request, service: CurrentService) -> Response:
    return _list(request, service, {})


@router.post("")
def build_dataset(request: Request, service: CurrentService, caller: CurrentCaller, fields: Fields) -> Response:
    try:
        job = creation.build_dataset(service, read_plan(BuildPlan, fields), caller.name)
    except Problem as problem:
        return _list(request, service, fields, problem)
    return see(str(job.link))


@router.get("/{dataset_id}")
def dataset_page(
    request: Request, service: CurrentService, dataset_id: RowId, cursor: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> Response:
    return _one(request, service, dataset_id, cursor)


@router.post("/{dataset_id}/delete")
def delete_dataset(request: Request, service: CurrentService, dataset_id: RowId) -> Response:
    try:
        creation.delete_dataset(service, dataset_id)
    except Problem as problem:
        return _one(request, service, dataset_id, 0, problem)
    return see(PAGE_PREFIX)


@router.get("/{dataset_id}/export")
def dataset_export_page(request: Request, service: CurrentService, dataset_id: RowId) -> Response:
    return _export(request, service, dataset_id)


@router.post("/{dataset_id}/export")
def prepare_dataset_export(service: CurrentService, caller: CurrentCaller, dataset_id: RowId) -> Response:
    return see(str(exports.start_export(service, dataset_id, caller.name).link))


@router.post("/{dataset_id}/export/review")
def review_dataset_export(
    request: Request,
    service: CurrentService,
    caller: CurrentCaller,
    dataset_id: RowId,
    export_id: Annotated[int, Form()],
    leave_out: Annotated[list[int], Form(alias="n", default_factory=list)],
) -> Response:
    try:
        exports.review_export(
            service, dataset_id, exports.Review(export_id=export_id, leave_out=leave_out), caller.name
        )
    except Problem as problem:
        return _export(request, service, dataset_id, problem)
    return see(f"{PAGE_PREFIX}/{dataset_id}/export")
