"""Jobs that run in the background."""

from fastapi import APIRouter, Request, Response

from isthmus.app.api.cases import RowId
from isthmus.app.chores import queue
from isthmus.app.chores.workers import obstacle
from isthmus.app.jobs.tables import CHORE_LANES
from isthmus.app.pages.rendering import render, see
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/admin/jobs")


@router.get("")
def jobs_page(request: Request, service: CurrentService) -> Response:
    chores = queue.find(service)
    waiting = {chore.lane for chore in chores if chore.state == "queued"}
    obstacles = [why for lane in CHORE_LANES if lane in waiting and (why := obstacle(service, lane))]
    return render(request, "admin/jobs.html", chores=chores, obstacles=obstacles)


@router.post("/{job_id}/cancel")
def cancel(service: CurrentService, job_id: RowId) -> Response:
    return see(queue.cancel(service, job_id).link or router.prefix)


@router.post("/{job_id}/retry")
def retry(service: CurrentService, job_id: RowId) -> Response:
    return see(queue.retry(service, job_id).link or router.prefix)


@router.post("/{job_id}/delete")
def delete(service: CurrentService, job_id: RowId) -> Response:
    queue.delete(service, job_id)
    return see(router.prefix)
