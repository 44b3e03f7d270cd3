"""For physicians: nodules over time, and the scans that are due."""

from typing import Annotated

from fastapi import APIRouter, Query

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId
from isthmus.app.api.exams import Revision
from isthmus.app.exams.editing import editing
from isthmus.app.followup import due, history, links
from isthmus.app.followup.views import History
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/api/v1", tags=["Follow-up"], max_body_size=16 * 1024)


@router.get("/exams/{case_id}/history")
def get_history(service: CurrentService, caller: CurrentCaller, case_id: str) -> History:
    """Each nodule in the patient's earlier exams, its growth, and its next scan."""
    return history.get_history(service, caller, case_id)


@router.put("/exams/{case_id}/nodules/{number}/link")
def link_nodule(
    service: CurrentService,
    caller: CurrentCaller,
    case_id: str,
    number: RowId,
    revision: Revision,
    earlier: links.EarlierNodule,
) -> History:
    with editing(service, caller, case_id, revision) as edit:
        links.link_nodule(edit, number, earlier)
    return history.get_history(service, caller, case_id)


@router.delete("/exams/{case_id}/nodules/{number}/link")
def unlink_nodule(
    service: CurrentService, caller: CurrentCaller, case_id: str, number: RowId, revision: Revision
) -> History:
    with editing(service, caller, case_id, revision) as edit:
        links.unlink_nodule(edit, number)
    return history.get_history(service, caller, case_id)


@router.get("/follow-ups")
def list_due(
    service: CurrentService,
    caller: CurrentCaller,
    within_days: Annotated[int, Query(ge=0, le=due.MOST_DAYS)] = due.USUAL_DAYS,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> due.DuePage:
    """Those that are overdue or fall due within so many days, earliest first."""
    return due.list_due(service, caller, within_days=within_days, cursor=cursor, limit=limit)


@router.put("/follow-ups/{case_id}/closing", status_code=204)
def close_follow_up(service: CurrentService, caller: CurrentCaller, case_id: str, closing: due.Closing) -> None:
    due.set_closed(service, caller, case_id, closing)


@router.delete("/follow-ups/{case_id}/closing", status_code=204)
def reopen_follow_up(service: CurrentService, caller: CurrentCaller, case_id: str) -> None:
    due.set_closed(service, caller, case_id, None)
