"""A case's report: as JSON, text and PDF, and how a physician edits, signs and adds to it."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.exams import Revision
from isthmus.app.exams.editing import editing
from isthmus.app.reports import changes, reading
from isthmus.app.reports.pdf import as_pdf
from isthmus.app.reports.text import as_text
from isthmus.app.reports.views import Report
from isthmus.app.service import CurrentService

MAX_BODY_BYTES = 1024 * 1024

router = APIRouter(prefix="/api/v1", tags=["Reports"], max_body_size=MAX_BODY_BYTES)


class PdfResponse(Response):
    media_type = "application/pdf"


def attachment(report: Report, ending: str) -> dict[str, str]:
    name = f"report-{report.case_id[:8]}{'' if report.signature else '-preliminary'}.{ending}"
    return {"Content-Disposition": f'attachment; filename="{name}"'}


@router.get("/cases/{case_id}/report.pdf", response_class=PdfResponse)
def get_pdf(service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    """Of any finished case. It is marked preliminary until it is signed."""
    report = reading.get_finished_report(service, caller, case_id)
    return PdfResponse(as_pdf(service, report), headers=attachment(report, "pdf"))


@router.get("/cases/{case_id}/report.txt", response_class=PlainTextResponse)
def get_text(service: CurrentService, caller: CurrentCaller, case_id: str) -> str:
    return as_text(reading.get_finished_report(service, caller, case_id))


@router.get("/exams/{case_id}/report")
def get_report(service: CurrentService, caller: CurrentCaller, case_id: str) -> Report:
    return reading.get_report(service, caller, case_id)


@router.patch("/exams/{case_id}/report")
def set_texts(
    service: CurrentService, caller: CurrentCaller, case_id: str, revision: Revision, new: changes.Texts
) -> Report:
    """Sections that are not named stay as they are."""
    with editing(service, caller, case_id, revision) as edit:
        changes.set_texts(edit, service, new)
        return reading.read_report(service, edit.session, caller, edit.case)


@router.post("/exams/{case_id}/report/signature", status_code=201)
def sign(
    service: CurrentService, caller: CurrentCaller, case_id: str, revision: Revision, seen: changes.Seen
) -> Report:
    """Freezes the report and the exam, under the caller's name."""
    with editing(service, caller, case_id, revision) as edit:
        changes.sign(edit, service, seen)
    return get_report(service, caller, case_id)


@router.post("/exams/{case_id}/report/addenda", status_code=201)
def add_addendum(
    service: CurrentService, caller: CurrentCaller, case_id: str, revision: Revision, new: changes.NewAddendum
) -> Report:
    """It is signed as it is written."""
    with editing(service, caller, case_id, revision, even_if_signed=True) as edit:
        changes.add_addendum(edit, new)
    return get_report(service, caller, case_id)
