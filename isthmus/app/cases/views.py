"""Cases as pages and REST show them."""

from collections.abc import Collection
from datetime import datetime

from pydantic import BaseModel, Field, JsonValue, computed_field

from isthmus.app.jobs.tables import UNFINISHED, JobState
from isthmus.models.analysis import AnyResult
from isthmus.models.tasks import comparison


def case_status(job_states: Collection[JobState]) -> JobState:
    """One input that failed costs that input alone, so a case fails only when all of them did."""
    states = set(job_states)
    if len(states) == 1:
        return states.pop()
    return "running" if states.intersection(UNFINISHED) else "done"


class InputView(BaseModel):
    id: int
    file: str
    kind: str | None
    sha256: str = Field(description="Of the file; for several files, of their checksums in order")
    status: JobState = Field(description="Of its newest job")
    progress: float = Field(description="From 0 to 1")
    error: str | None = Field(description="Why the job failed")
    result_id: int | None
    files_url: str | None = Field(description="Append the name of a picture in the result to fetch it")
    result: AnyResult | None = Field(exclude=True)


class CaseHeader(BaseModel):
    id: str
    status: JobState
    created_at: datetime
    created_by: str
    simulated: bool = Field(description="True for the sample case, which shows no patient")


class CaseView(CaseHeader):
    labs: dict[str, JsonValue] | None
    inputs: list[InputView]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def results(self) -> list[AnyResult]:
        """The current result of each input that has one, in upload order, at the site's prevalence."""
        return [each.result for each in self.inputs if each.result]

    def opinions_by_task(self) -> dict[str, list[comparison.Placed]]:
        return comparison.by_task([each.result for each in self.inputs])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def disagreements(self) -> list[str]:
        """A sentence for each pair of opinions that contradict each other."""
        return list(comparison.disagreements(self.opinions_by_task()))


class CaseSummary(CaseHeader):
    first_file: str
    input_count: int
    outcomes: dict[str, int] = Field(description="Counts current results by zone or else as ok (no nodule), read, refused, unreadable")


class CasePage(BaseModel):
    cases: list[CaseSummary] = Field(description="Newest first")
    next_cursor: str | None = Field(description="Send it as `cursor` to get the cases after these")
