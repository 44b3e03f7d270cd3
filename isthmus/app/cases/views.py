"""Cases as pages and REST show them."""

from collections.abc import Collection
from datetime import date, datetime

from pydantic import BaseModel, Field, computed_field

from isthmus.app.cases.tables import Hold, ReviewState
from isthmus.app.jobs.tables import UNFINISHED, JobState
from isthmus.app.patients.views import PatientView
from isthmus.models.analysis import AnyResult
from isthmus.models.inputs.identity import Identity
from isthmus.models.inputs.labs.values import Labs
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
    identity: Identity | None = Field(description="What the file says of its patient and exam")
    after_signing: bool = Field(False, description="It arrived after the case was signed, so the report leaves it out")
    result: AnyResult | None = Field(exclude=True)


class CaseHeader(BaseModel):
    id: str
    status: JobState
    created_at: datetime
    created_by: str
    simulated: bool = Field(description="True for the sample case and the demo's cases, which show no patient")
    state: ReviewState
    opinions_hidden: bool = Field(False, description="Withheld from this physician until they enter their own read")
    hold: Hold | None = Field(
        description="Why it cannot be signed: files of several patients, a disputed identity, or it was split"
    )
    exam_date: date
    exam_date_assumed: bool = Field(description="True if none was stated, so that it is the day of the upload")
    patient: PatientView | None = Field(None, description="Whom it is filed under. Never told to a client")
    identity: Identity | None = Field(None, description="As sent or typed. Never told to a client")
    age_years: float | None = Field(None, description="At the exam. Never told to a client")


class CaseView(CaseHeader):
    labs: Labs | None = Field(description="The current lab values and findings, in standard units")
    inputs: list[InputView]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def results(self) -> list[AnyResult]:
        """The current result of each input that has one, in upload order, at the site's prevalence."""
        results = [each.result for each in self.inputs if each.result]
        return [each.without_opinions() for each in results] if self.opinions_hidden else results

    def opinions_by_task(self) -> dict[str, list[comparison.Placed]]:
        return {} if self.opinions_hidden else comparison.by_task([each.result for each in self.inputs])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def disagreements(self) -> list[str]:
        """A sentence for each pair of opinions that contradict each other."""
        if self.hold in ("mixed", "split"):
            return []  # They are about different patients.
        return list(comparison.disagreements(self.opinions_by_task()))


class CaseSummary(CaseHeader):
    first_file: str
    input_count: int
    late_inputs: int = Field(description="How many of them arrived after the case was signed")
    outcomes: dict[str, int] = Field(
        description="Counts current results by zone or else as ok (no nodule), read, hidden, refused, unreadable"
    )


class CasePage(BaseModel):
    cases: list[CaseSummary] = Field(description="Newest first")
    next_cursor: str | None = Field(description="Send it as `cursor` to get the cases after these")
