from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Depends
from pydantic import BaseModel, ConfigDict, Field

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.registry import prevalence, versions
from isthmus.app.registry.tables import VersionState
from isthmus.app.service import CurrentService
from isthmus.models.bundle import Manifest
from isthmus.models.evidence.summary import Evidence


class VersionSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    task: str
    version: str
    checksum: str
    state: VersionState
    active: bool
    simulated: bool
    replaced: str | None = Field(description="What rolling it back returns to")
    created_at: datetime


async def needs_token(caller: CurrentCaller) -> None:
    """Marks a route as closed in the OpenAPI document."""


router = APIRouter(prefix="/api/v1", tags=["Models"], dependencies=[Depends(needs_token)], max_body_size=1024)


@router.get("/models")
def list_models(service: CurrentService) -> list[VersionSummary]:
    return [VersionSummary.model_validate(row) for row in versions.list_versions(service)]


@router.get("/models/{version}")
def get_manifest(service: CurrentService, version: str) -> Manifest:
    """The intended use, limits, members, zone edges and training data of the `model` that a result names."""
    return versions.bundle_of(service, version).manifest


@router.get("/models/{version}/evidence")
def get_evidence(service: CurrentService, version: str) -> Evidence:
    """How this version did on held-out cases: curves, intervals, and who fell into each zone.

    Once it has been validated on this hospital's cases, that cohort comes first.
    """
    return versions.bundle_of(service, version).evidence


@router.get("/prevalence")
def get_prevalence(service: CurrentService) -> dict[str, float]:
    """The share of positive cases at this site, by task."""
    return prevalence.get_prevalence(service)


@router.put("/prevalence/{task}")
def set_prevalence(service: CurrentService, task: str, value: Annotated[float, Body(embed=True)]) -> dict[str, float]:
    """For admins. `value` is a share, such as 0.1 for 10%. Every result is restated; no zone changes."""
    prevalence.set_prevalence(service, task, value)
    return prevalence.get_prevalence(service)
