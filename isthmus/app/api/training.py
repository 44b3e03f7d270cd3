"""Train a candidate version on a stored data set."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api import chores
from isthmus.app.api.cases import Wait
from isthmus.app.chores.views import ChoreView
from isthmus.app.chores.waiting import wait_for
from isthmus.app.chores.workers import obstacle, require_worker
from isthmus.app.service import CurrentService
from isthmus.app.training import starting
from isthmus.app.training.starting import RecipeView, TrainingOrder

training = APIRouter(prefix="/api/v1/admin", tags=["Training"], max_body_size=16 * 1024)


class Recipes(BaseModel):
    recipes: list[RecipeView]
    obstacle: str | None = Field(description="Why nothing can be trained at present, with the remedy.")


@training.get("/recipes")
def list_recipes(service: CurrentService, caller: CurrentCaller) -> Recipes:
    return Recipes(recipes=starting.list_recipes(service), obstacle=obstacle(service, "training"))


@training.post("/trainings", status_code=202)
async def start_training(
    service: CurrentService, caller: CurrentCaller, response: Response, order: TrainingOrder, wait: Wait = 0
) -> ChoreView:
    """Follow, cancel and resume it as any job. Its result names the candidate `version`."""
    await run_in_threadpool(require_worker, service, "training")
    chore = await run_in_threadpool(starting.start_training, service, order, by=caller.name)
    response.headers["Location"] = f"{chores.router.prefix}/{chore.id}"
    return await wait_for(service, chore.id, wait)


router = APIRouter()
router.include_router(training)
router.include_router(chores.router)
