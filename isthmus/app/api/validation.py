"""Validate, compare and recalibrate model versions."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId, Wait
from isthmus.app.api.models import needs_token
from isthmus.app.chores.queue import MAX_ID
from isthmus.app.chores.views import ChoreView
from isthmus.app.chores.waiting import wait_for
from isthmus.app.service import CurrentService
from isthmus.app.validation import reading, recording, starting
from isthmus.app.validation.views import ValidationSummary, ValidationView
from isthmus.models.validation.comparison import Comparison
from isthmus.models.validation.scores import Score

router = APIRouter(prefix="/api/v1/admin", tags=["Validation"], dependencies=[Depends(needs_token)], max_body_size=1024)


class NewValidation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: str
    dataset_id: int = Field(ge=1, le=MAX_ID)
    local: bool | None = Field(
        None, description="The cases come from this hospital. By default they do, unless it was said otherwise before"
    )


@router.post("/validations", status_code=202)
async def validate_model(
    service: CurrentService, caller: CurrentCaller, new: NewValidation, wait: Wait = 0
) -> ChoreView:
    """The job's result has the `validation_id`. The active version is scored on the same data set too."""
    chore = await run_in_threadpool(
        starting.start_validation, service, new.version, new.dataset_id, local=new.local, by=caller.name
    )
    return await wait_for(service, chore.id, wait)


@router.get("/validations")
def list_validations(service: CurrentService, version: str | None = None) -> list[ValidationSummary]:
    """Newest first. There is one for each version and data set."""
    return reading.list_validations(service, version)


@router.get("/validations/{validation_id}")
def get_validation(service: CurrentService, validation_id: RowId) -> ValidationView:
    return reading.get_validation(service, validation_id)


@router.get("/validations/{validation_id}/scores")
def get_validation_scores(service: CurrentService, validation_id: RowId) -> list[Score]:
    """What the version made of each case. Probabilities are by class, at the training cohort's shares."""
    return reading.scores_of(service, validation_id)


@router.patch("/validations/{validation_id}")
def mark_validation(
    service: CurrentService, validation_id: RowId, local: Annotated[bool, Body(embed=True)]
) -> ValidationSummary:
    """Says whether the data set's cases come from this hospital, for all validations on it."""
    recording.set_local(service, validation_id, local)
    return reading.get_summary(service, validation_id)


@router.delete("/validations/{validation_id}", status_code=204)
def delete_validation(service: CurrentService, caller: CurrentCaller, validation_id: RowId) -> None:
    recording.delete_validation(service, validation_id, caller.name)


@router.post("/validations/{validation_id}/recalibration", status_code=202)
async def recalibrate_model(
    service: CurrentService,
    caller: CurrentCaller,
    validation_id: RowId,
    version: Annotated[str | None, Body(embed=True, description="The new version's name")] = None,
    wait: Wait = 0,
) -> ChoreView:
    """Makes a candidate whose probabilities and zone edges are fitted on some cases, and measured on the rest."""
    chore = await run_in_threadpool(starting.start_recalibration, service, validation_id, version, by=caller.name)
    return await wait_for(service, chore.id, wait)


@router.get("/comparisons")
def compare_models(service: CurrentService, first: str, second: str) -> list[Comparison]:
    """DeLong's test on each set of held-out cases that both versions have scored."""
    return reading.compare_versions(service, first, second)
