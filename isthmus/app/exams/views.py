"""A whole exam, as the workspace, the report and REST show it."""

from pydantic import BaseModel, Field

from isthmus.app.cases.tables import ReviewState
from isthmus.app.exams.neck import Neck
from isthmus.app.nodules.views import NoduleView, ViewOfNodule
from isthmus.models.guidelines.plan import Plan


class ExamView(BaseModel):
    case_id: str
    revision: int = Field(description="Send it with the next change")
    state: ReviewState
    edited_by: str | None
    child: bool = Field(description="The patient is known to be under 18, so there is no advice by size")
    opinions_hidden: bool = Field(description="Every model opinion is withheld from this caller for now")
    nodules: list[NoduleView]
    ungrouped: list[ViewOfNodule] = Field(description="Findings that belong to no nodule")
    neck: Neck
    plan: Plan

    def nodule(self, number: int) -> NoduleView | None:
        return next((each for each in self.nodules if each.number == number), None)
