"""Outcomes as pages and REST show them."""

from collections.abc import Iterable
from datetime import date, datetime

from pydantic import BaseModel, ConfigDict, Field, computed_field

from isthmus.app.outcomes.tables import Kind, Outcome
from isthmus.models.guidelines.outcomes import BETHESDA, PATHOLOGY, Truth, ground_truth


class OutcomeView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    kind: Kind
    result: str = Field(description="A Bethesda category as a Roman numeral, or a diagnosis's key")
    taken_on: date | None
    note: str
    entered_by: str
    entered_at: datetime
    withdrawn_by: str | None
    withdrawn_at: datetime | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def title(self) -> str:
        if self.kind == "cytology":
            return f"Bethesda {self.result}, {BETHESDA[self.result].name}"
        return f"Pathology: {PATHOLOGY[self.result].name}"


def in_order(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Oldest first. One without a date counts from the day that it was entered."""
    return sorted(outcomes, key=lambda each: (each.taken_on or each.entered_at.date(), each.id))


def truth_of(outcomes: Iterable[Outcome]) -> Truth | None:
    standing = [each for each in in_order(outcomes) if not each.withdrawn_at]
    return ground_truth(
        cytology=[each.result for each in standing if each.kind == "cytology"],
        pathology=[each.result for each in standing if each.kind == "pathology"],
    )
