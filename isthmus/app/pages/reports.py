"""The page of a report. One form holds all its texts, so what is signed is what stands on the screen."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from isthmus.app.accounts.callers import Caller, CurrentCaller
from isthmus.app.cases.reading import files_url, get_case
from isthmus.app.deliveries.history import deliveries_of
from isthmus.app.exams.editing import editing
from isthmus.app.exports.sources import has_dicom
from isthmus.app.pages.forms import Fields
from isthmus.app.pages.rendering import render, see
from isthmus.app.patients.reading import get_filing
from isthmus.app.problems import Problem
from isthmus.app.reports import changes
from isthmus.app.reports.changes import MAX_TEXT_LENGTH, tidy
from isthmus.app.reports.reading import get_report, read_report
from isthmus.app.reports.text import as_text
from isthmus.app.service import CurrentService
from isthmus.app.site import Site

Revision = Annotated[int, Form()]

router = APIRouter(prefix="/cases/{case_id}/report")


def _page(
    request: Request,
    site: Site,
    caller: Caller,
    case_id: str,
    problem: Problem | None = None,
    unsaved: Mapping[str, str | None] | None = None,
) -> Response:
    report = get_report(site, caller, case_id)
    return render(
        request,
        "reports/report.html",
        problem=problem,
        report=report,
        plain_text=as_text(report),
        unsaved={key: text for key, text in (unsaved or {}).items() if text},
        case=get_case(site, caller, case_id),
        filing=get_filing(site, caller, case_id),
        history=None,
        deliveries=deliveries_of(site, caller, case_id).deliveries,
        has_dicom=has_dicom(site, report),
        files_url=files_url,
        MAX_TEXT_LENGTH=MAX_TEXT_LENGTH,
    )


def _changed_texts(fields: Mapping[str, str]) -> dict[str, str | None]:
    typed = {name.removeprefix("text:"): tidy(text) for name, text in fields.items() if name.startswith("text:")}
    changed = {
        key for key, text in typed.items() if text != tidy(fields.get(f"was:{key}", "")) or key == fields.get("keep")
    }
    return {key: typed[key] for key in typed if key in changed} | ({fields["drop"]: None} if "drop" in fields else {})


def _check_length(texts: Mapping[str, str | None]) -> None:
    if any(len(text or "") > MAX_TEXT_LENGTH for text in texts.values()):
        raise Problem(422, f"A text may have {MAX_TEXT_LENGTH:,} characters at most.")


@router.get("")
def report_page(request: Request, service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    return _page(request, service, caller, case_id)


@router.post("")
def save_or_sign(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, revision: Revision, fields: Fields
) -> Response:
    texts, seen = _changed_texts(fields), fields.get("seen", "")
    try:
        if texts:
            _check_length(texts)
            with editing(service, caller, case_id, revision) as edit:
                changes.set_texts(edit, service, changes.Texts(seen=seen, texts=texts))
                saved = read_report(service, edit.session, caller, edit.case)
            texts, revision, seen = {}, saved.revision, saved.fingerprint
        if "sign" in fields:
            with editing(service, caller, case_id, revision) as edit:
                changes.sign(edit, service, changes.Seen(seen=seen))
    except Problem as problem:
        return _page(request, service, caller, case_id, problem, texts)
    return see(f"/cases/{case_id}/report")


@router.post("/addenda")
def add_addendum(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, revision: Revision, fields: Fields
) -> Response:
    typed = {"addendum": tidy(fields.get("text", ""))}
    try:
        _check_length(typed)
        with editing(service, caller, case_id, revision, even_if_signed=True) as edit:
            changes.add_addendum(edit, changes.NewAddendum(text=typed["addendum"]))
    except Problem as problem:
        return _page(request, service, caller, case_id, problem, typed)
    return see(f"/cases/{case_id}/report")
