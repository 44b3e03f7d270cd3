"""A physician's own read of a case, and the admin's setting that puts it first."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.own_reads.hiding import get_own_read_first, set_own_read_first
from isthmus.app.own_reads.recording import NewRead, record_read
from isthmus.app.pages.rendering import render, see
from isthmus.app.service import CurrentService

router = APIRouter()


@router.post("/cases/{case_id}/reads")
def enter_read(
    service: CurrentService, caller: CurrentCaller, case_id: str, new: Annotated[NewRead, Form()], file: int = 1
) -> Response:
    record_read(service, caller, case_id, new)
    return see(f"/cases/{case_id}?file={file}")


@router.get("/admin/reading")
def setting_page(request: Request, service: CurrentService) -> Response:
    return render(request, "admin/reading.html", on=get_own_read_first(service))


@router.post("/admin/reading")
def change_setting(service: CurrentService, on: bool) -> Response:
    set_own_read_first(service, on)
    return see("/admin/reading")
