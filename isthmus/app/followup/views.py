"""A nodule's history, as pages, reports and REST show it. It holds no opinion of a model."""

from datetime import date

from pydantic import BaseModel, Field, computed_field

from isthmus.app.nodules.tables import Side
from isthmus.app.nodules.views import Picture
from isthmus.models.guidelines.growth import Growth, NextScan
from isthmus.models.guidelines.sizes import Diameters


def day_in_words(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


class Appearance(BaseModel):
    """A nodule in one exam."""

    case_id: str
    exam_date: date
    exam_date_assumed: bool
    number: int
    side: Side | None
    place: str | None
    size: Diameters
    confirmed: bool = Field(description="Growth is judged only between sizes that a physician confirmed")
    level: int | None = Field(description="ACR's")
    of_concern: bool = Field(description="ACR advised follow-up or FNA")
    picture: Picture | None
    outcomes: list[str]


class Change(BaseModel):
    since: date
    growth: Growth | None = Field(description="Null until both sizes are confirmed")

    def __str__(self) -> str:
        return (
            f"Since {day_in_words(self.since)}: {self.growth or 'growth is not judged until both sizes are confirmed'}."
        )


class NoduleHistory(BaseModel):
    number: int
    appearances: list[Appearance] = Field(description="Oldest first. The last is in this exam")
    changes: list[Change] = Field(description="Since the previous exam and, where there are more, since the first")
    next_scan: NextScan | None = Field(description="Null where FNA is advised, or no follow-up")
    candidates: list[Appearance] = Field(description="Earlier nodules that it could be linked to, likeliest first")

    @property
    def has_grown(self) -> bool:
        return any(each.growth and each.growth.significant for each in self.changes)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sentences(self) -> list[str]:
        sentences = [str(each) for each in self.changes]
        if scan := self.next_scan:
            action = f"Scan again around {day_in_words(scan.due_on)}" if scan.due_on else "Follow-up can end"
            sentences.append(f"{action}: {scan.reason}.")
        return sentences


class History(BaseModel):
    case_id: str
    revision: int = Field(description="Send it with the next change")
    earlier_exams: int = Field(description="Of the same patient")
    nodules: list[NoduleHistory]
    unmatched: list[Appearance] = Field(description="Nodules of the previous exam that none here is linked to")

    def nodule(self, number: int) -> NoduleHistory:
        return next(each for each in self.nodules if each.number == number)
