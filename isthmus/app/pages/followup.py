"""A case's nodules beside their earlier exams, and the list of follow-ups."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.cases.reading import get_case
from isthmus.app.exams.editing import editing
from isthmus.app.followup import due, links
from isthmus.app.followup.history import get_history
from isthmus.app.pages import growth_charts
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService

router = APIRouter()


@router.get("/cases/{case_id}/follow-up")
def comparison_page(request: Request, service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    return _comparison(request, service, caller, case_id)


@router.post("/cases/{case_id}/follow-up/{number}")
def link(
    request: Request,
    service: CurrentService,
    caller: CurrentCaller,
    case_id: str,
    number: int,
    revision: int,
    earlier_case: Annotated[str, Form()] = "",
    earlier_number: Annotated[int, Form(ge=1, lt=2**31)] = 1,
) -> Response:
    """With no earlier case, it unlinks."""
    try:
        with editing(service, caller, case_id, revision) as edit:
            if earlier_case:
                links.link_nodule(edit, number, links.EarlierNodule(case_id=earlier_case, number=earlier_number))
            else:
                links.unlink_nodule(edit, number)
    except Problem as problem:
        return _comparison(request, service, caller, case_id, problem)
    return see(f"/cases/{case_id}/follow-up#nodule-{number}")


def _comparison(
    request: Request, service: CurrentService, caller: CurrentCaller, case_id: str, problem: Problem | None = None
) -> Response:
    history, case = get_history(service, caller, case_id), get_case(service, caller, case_id)
    return render(
        request, "followup/comparison.html", problem=problem, case=case, history=history, drawing=growth_charts
    )


@router.get("/follow-ups")
def due_page(
    request: Request,
    service: CurrentService,
    caller: CurrentCaller,
    days: Annotated[int, Query(ge=0, le=due.MOST_DAYS)] = due.USUAL_DAYS,
    cursor: str = "",
) -> Response:
    page = due.list_due(service, caller, within_days=days, cursor=cursor, limit=25)
    spans = {0: "Due now", due.USUAL_DAYS: "Within a month", 183: "Within six months", due.MOST_DAYS: "All planned"}
    return render(request, "followup/due.html", page=page, days=days, spans=spans, cursor=cursor)


@router.post("/follow-ups/{case_id}/close")
def close(
    service: CurrentService, caller: CurrentCaller, case_id: str, closing: Annotated[due.Closing, Form()]
) -> Response:
    due.set_closed(service, caller, case_id, closing)
    return see("/follow-ups")


@router.post("/follow-ups/{case_id}/reopen")
def reopen(service: CurrentService, caller: CurrentCaller, case_id: str) -> Response:
    due.set_closed(service, caller, case_id, None)
    return see(f"/follow-ups?days={due.MOST_DAYS}")
