"""Enter, correct and import lab values."""

from collections.abc import Mapping
from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.multipart import receive_form
from isthmus.app.cases.creation import create_case
from isthmus.app.cases.reading import get_case
from isthmus.app.cases.uploads import Upload
from isthmus.app.labs.correcting import set_labs
from isthmus.app.labs.importing import import_table
from isthmus.app.labs.ranges import get_ranges
from isthmus.app.pages.forms import Fields
from isthmus.app.pages.labs_form import from_form, to_form
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service
from isthmus.models.inputs.labs import files
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.parsing import EntryError
from isthmus.models.inputs.labs.values import Labs

router = APIRouter()
import_router = APIRouter()  # Takes a file, so it has a larger limit than other pages.


def _form_page(
    request: Request, service: Service, form: Mapping[str, str], case_id: str = "", error: LabsError | None = None
) -> Response:
    errors = error.problems if isinstance(error, EntryError) else {}
    detail = "Nothing is saved yet. Correct the marked values." if errors else str(error)
    values = {"form": form, "errors": errors, "case_id": case_id, "site_ranges": get_ranges(service)}
    return render(request, "labs/form.html", problem=Problem(422, detail) if error else None, **values)


@router.get("/labs/new")
def new_case_form(request: Request, service: CurrentService) -> Response:
    return _form_page(request, service, to_form(Labs()))


@router.post("/labs/new")
def save_new_case(request: Request, service: CurrentService, caller: CurrentCaller, form: Fields) -> Response:
    try:
        labs = from_form(form, Labs())
    except LabsError as error:
        return _form_page(request, service, form, error=error)
    with closing(Upload(service)) as upload:
        upload.labs = labs
        return see(f"/cases/{create_case(service, caller, upload)}")


def _current_labs(service: CurrentService, caller: CurrentCaller, case_id: str) -> Labs:
    return get_case(service, caller, case_id).labs or Labs()


CurrentLabs = Annotated[Labs, Depends(_current_labs)]


@router.get("/cases/{case_id}/labs")
def correction_form(request: Request, service: CurrentService, case_id: str, current: CurrentLabs) -> Response:
    return _form_page(request, service, to_form(current), case_id)


@router.post("/cases/{case_id}/labs")
def save_correction(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, current: CurrentLabs, form: Fields
) -> Response:
    try:
        labs = from_form(form, current)
    except LabsError as error:
        return _form_page(request, service, form, case_id, error)
    return see(f"/cases/{case_id}?file={set_labs(service, caller, case_id, labs) + 1}")


@router.get("/labs/import")
def import_form(request: Request) -> Response:
    return render(request, "labs/import.html", imported=None, limits=files)


@import_router.post("/labs/import")
async def import_page(request: Request, service: CurrentService, caller: CurrentCaller) -> Response:
    try:
        with closing(Upload(service)) as upload:
            await receive_form(request, upload)
            imported = await run_in_threadpool(import_table, service, caller, upload)
    except Problem as problem:
        return render(request, "labs/import.html", problem=problem, imported=None, limits=files)
    return await run_in_threadpool(render, request, "labs/import.html", imported=imported, limits=files)
