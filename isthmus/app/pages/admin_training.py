"""Start a training, and watch it."""

from fastapi import APIRouter, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId
from isthmus.app.chores import queue
from isthmus.app.chores.workers import obstacle, require_worker
from isthmus.app.datasets.reading import ready_datasets
from isthmus.app.pages import admin_jobs
from isthmus.app.pages.forms import Fields
from isthmus.app.pages.loss_charts import loss_charts
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import list_versions, stored_bundle
from isthmus.app.service import CurrentService, Service
from isthmus.app.training import starting
from isthmus.app.training.starting import TrainingOrder
from isthmus.models.training.run import RunError, parse_settings

training = APIRouter(prefix=starting.PAGE_PREFIX)


def _form_page(request: Request, service: Service, typed: dict[str, str], problem: Problem | None = None) -> Response:
    return render(
        request,
        "admin/training.html",
        problem=problem,
        typed=typed,
        obstacle=obstacle(service, "training"),
        datasets=ready_datasets(service),
        recipes=starting.list_recipes(service),
        chores=queue.find(service, kind=queue.TRAINING, limit=20),
    )


def _order(fields: dict[str, str]) -> TrainingOrder:
    given = {name: text for name in TrainingOrder.model_fields if (text := fields.get(name, "").strip())}
    try:
        return starting.order_of(given | {"settings": parse_settings(given.get("settings", "").split())})
    except RunError as error:
        raise Problem(422, str(error)) from None


@training.get("")
def training_page(request: Request, service: CurrentService) -> Response:
    return _form_page(request, service, {"minutes": "10", "dataset": request.query_params.get("dataset", "")})


@training.post("")
def start_training(request: Request, service: CurrentService, caller: CurrentCaller, fields: Fields) -> Response:
    try:
        require_worker(service, "training")
        return see(str(starting.start_training(service, _order(fields), by=caller.name).link))
    except Problem as problem:
        return _form_page(request, service, fields, problem)


@training.get("/{job_id}")
def training_progress_page(request: Request, service: CurrentService, job_id: RowId) -> Response:
    chore = queue.get(service, job_id)
    if chore.kind != queue.TRAINING:
        raise Problem(404, "There is no such training.")
    version = chore.arguments["version"]
    made = chore.state == "done" and any(row.version == version for row in list_versions(service))
    return render(
        request,
        "admin/training_run.html",
        chore=chore,
        curves=loss_charts(chore.curves),
        obstacle=chore.state == "queued" and obstacle(service, "training"),
        bundle=made and stored_bundle(service, version),
    )


router = APIRouter()
router.include_router(training)
router.include_router(admin_jobs.router)
