"""Jobs that run in the background."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId, Wait
from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.chores.waiting import wait_for
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/api/v1/admin/jobs", tags=["Jobs"])


class JobPage(BaseModel):
    jobs: list[ChoreView]
    next_cursor: int | None


@router.get("")
def list_jobs(
    service: CurrentService,
    caller: CurrentCaller,
    kind: Annotated[str | None, Query(pattern="^[a-z_]{1,32}$")] = None,
    unfinished: bool = False,
    cursor: Annotated[int | None, Query(ge=1, le=queue.MAX_ID)] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> JobPage:
    """Newest first."""
    found = queue.find(service, kind=kind, unfinished=unfinished, before=cursor, limit=limit + 1)
    return JobPage(jobs=found[:limit], next_cursor=found[limit - 1].id if len(found) > limit else None)


@router.get("/{job_id}")
async def get_job(service: CurrentService, caller: CurrentCaller, job_id: RowId, wait: Wait = 0) -> ChoreView:
    return await wait_for(service, job_id, wait)


@router.post("/{job_id}/cancel")
def cancel_job(service: CurrentService, caller: CurrentCaller, job_id: RowId) -> ChoreView:
    """A running job stops at its next step."""
    return queue.cancel(service, job_id)


@router.post("/{job_id}/retry", status_code=202)
def retry_job(service: CurrentService, caller: CurrentCaller, job_id: RowId) -> ChoreView:
    """Runs a failed or cancelled job again. A training resumes from its checkpoints."""
    return queue.retry(service, job_id)


@router.delete("/{job_id}", status_code=204)
def delete_job(service: CurrentService, caller: CurrentCaller, job_id: RowId) -> None:
    """Removes a job that has ended, and its checkpoints. What it made stays."""
    queue.delete(service, job_id)
