"""Jobs that run in the background."""

from typing import Annotated

from fastapi import APIRouter, Query

from isthmus.app.api.cases import RowId
from isthmus.app.chores import queue
from isthmus.app.chores.views import ChoreView
from isthmus.app.chores.waiting import WaitSeconds, wait_for
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/api/v1/admin/jobs", tags=["Jobs"])


@router.get("")
def list_jobs(
    service: CurrentService,
    kind: Annotated[str | None, Query(pattern="^[a-z_]{1,32}$")] = None,
    unfinished: bool = False,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> list[ChoreView]:
    """Newest first."""
    return queue.find(service, kind=kind, unfinished=unfinished, limit=limit)


@router.get("/{job_id}")
async def get_job(service: CurrentService, job_id: RowId, wait: WaitSeconds = 0) -> ChoreView:
    return await wait_for(service, job_id, wait)


@router.post("/{job_id}/cancel")
def cancel_job(service: CurrentService, job_id: RowId) -> ChoreView:
    """A running job stops at its next step."""
    return queue.cancel(service, job_id)


@router.post("/{job_id}/retry", status_code=202)
def retry_job(service: CurrentService, job_id: RowId) -> ChoreView:
    """Runs a failed or cancelled job again. A training resumes from its checkpoints."""
    return queue.retry(service, job_id)


@router.delete("/{job_id}", status_code=204)
def delete_job(service: CurrentService, job_id: RowId) -> None:
    """Removes a job that has ended, and its checkpoints. What it made stays."""
    queue.delete(service, job_id)
