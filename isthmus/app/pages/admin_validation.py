"""Start and read validations, compare two versions, and recalibrate one."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.chores import queue
from isthmus.app.datasets.reading import picture_url, ready_datasets
from isthmus.app.pages.forms import Text
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import active_version, list_versions, stored_bundle
from isthmus.app.service import CurrentService, Service
from isthmus.app.validation import reading, recording, starting
from isthmus.models.inputs.labs.values import LABS
from isthmus.models.results import NODULE_TASK
from isthmus.models.validation.scores import FEWEST_PER_CLASS

router = APIRouter(prefix="/admin/validations")


def _list(request: Request, service: Service, problem: Problem | None = None, **chosen: object) -> Response:
    versions, chores = list_versions(service), queue.find(service, kind=starting.VALIDATE)
    newest = max(versions, key=lambda row: (not row.active, row.created_at))
    return render(
        request,
        "registry/validations.html",
        problem=problem,
        versions=versions,
        newest=newest,
        rival=active_version(service, newest.task),
        datasets=ready_datasets(service),
        validations=reading.list_validations(service),
        chores=[each for each in chores if not each.ended or (each is chores[0] and each.state != "done")],
        not_compared=chores and (chores[0].result or {}).get("not_compared"),
        **chosen,
    )


@router.get("")
def validations_page(request: Request, service: CurrentService, version: str = "", dataset: str = "") -> Response:
    version = version or active_version(service, NODULE_TASK) or ""
    return _list(request, service, version=version, dataset=dataset, elsewhere=False)


@router.post("")
def validate_model(
    request: Request,
    service: CurrentService,
    caller: CurrentCaller,
    version: Text,
    dataset: Annotated[int, Form()],
    elsewhere: Annotated[bool, Form()] = False,
) -> Response:
    try:
        starting.start_validation(service, version, dataset, local=False if elsewhere else None, by=caller.name)
    except Problem as problem:
        return _list(request, service, problem, version=version, dataset=str(dataset), elsewhere=elsewhere)
    return see(f"{router.prefix}?version={version}&dataset={dataset}")


@router.get("/comparison")
def comparison_page(request: Request, service: CurrentService, first: str = "", second: str = "") -> Response:
    return render(
        request,
        "registry/comparison.html",
        comparisons=reading.compare_versions(service, first, second),
        first=stored_bundle(service, first).manifest,
        second=stored_bundle(service, second).manifest,
    )


def _page(
    request: Request, service: Service, validation_id: int, problem: Problem | None = None, name: str = ""
) -> Response:
    validation = reading.get_validation(service, validation_id)
    manifest = stored_bundle(service, validation.version).manifest
    pictured = any(each.id == validation.dataset_id and each.kind != LABS for each in ready_datasets(service))
    chores = queue.find(service, kind=starting.RECALIBRATE, subject=f"validation:{validation_id}", limit=1)
    return render(
        request,
        "registry/validation.html",
        problem=problem,
        validation=validation,
        manifest=manifest,
        active=active_version(service, manifest.task),
        fewest_per_class=FEWEST_PER_CLASS,
        picture_url=pictured and partial(picture_url, validation.dataset_id),
        recalibration=next(iter(chores), None),
        name=name or starting.suggested_name(service, validation.version),
    )


@router.get("/{validation_id}")
def validation_page(request: Request, service: CurrentService, validation_id: int) -> Response:
    return _page(request, service, validation_id)


@router.post("/{validation_id}/recalibration")
def recalibrate_model(
    request: Request, service: CurrentService, caller: CurrentCaller, validation_id: int, name: Text = ""
) -> Response:
    try:
        starting.start_recalibration(service, validation_id, name.strip(), by=caller.name)
    except Problem as problem:
        return _page(request, service, validation_id, problem, name)
    return see(f"{router.prefix}/{validation_id}#recalibration")


@router.post("/{validation_id}/local")
def mark_validation_as_local(service: CurrentService, validation_id: int) -> Response:
    recording.set_local(service, validation_id, True)
    return see(f"{router.prefix}/{validation_id}")


@router.post("/{validation_id}/elsewhere")
def mark_validation_as_from_elsewhere(service: CurrentService, validation_id: int) -> Response:
    recording.set_local(service, validation_id, False)
    return see(f"{router.prefix}/{validation_id}")


@router.post("/{validation_id}/deletion")
def delete_validation(service: CurrentService, caller: CurrentCaller, validation_id: int) -> Response:
    recording.delete_validation(service, validation_id, caller.name)
    return see(router.prefix)
