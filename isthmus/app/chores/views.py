from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from isthmus.app.chores.tables import ChoreState
from isthmus.app.jobs.tables import UNFINISHED, Lane
from isthmus.app.problems import Problem

Curves = dict[str, list[list[float]]]


class ChoreView(BaseModel):
    """A job that runs in the background."""

    model_config = ConfigDict(from_attributes=True, title="Job")

    id: int
    kind: str
    title: str
    subject: str
    link: str | None = Field(description="The page that shows its outcome.")
    arguments: dict[str, Any]
    lane: Lane
    state: ChoreState
    cancelling: bool = Field(description="It has been told to stop, and is still running.")
    stage: str | None
    progress: float = Field(description="The share of the stage that is done.")
    curves: Curves = Field(description="By stage: pairs of the share done and the loss there.")
    result: dict[str, Any] | None
    error: str | None
    error_status: int | None
    started_by: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.state not in UNFINISHED

    def outcome(self) -> dict[str, Any]:
        if self.state != "done":
            raise Problem(self.error_status or 409, self.error or f"The job is {self.state}.")
        return self.result or {}
