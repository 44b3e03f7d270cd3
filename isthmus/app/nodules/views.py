"""Nodules as pages, reports and REST show them."""

from typing import Literal

from pydantic import BaseModel, Field, computed_field

from isthmus.app.nodules.tables import Level, Plane, Side
from isthmus.app.outcomes.views import OutcomeView
from isthmus.models.geometry import Box
from isthmus.models.guidelines.descriptors import Descriptors
from isthmus.models.guidelines.outcomes import Truth
from isthmus.models.guidelines.sizes import Diameters, rounded_mm
from isthmus.models.guidelines.systems import Assessments
from isthmus.models.tasks.nodule.views import NoduleOpinion


class Picture(BaseModel):
    """The frame in which a view is largest."""

    url: str
    result_id: int
    finding: int = Field(description="Its place in the result's `nodules`, from 1")
    letter: str | None = Field(description="Its name in the viewer; null for the only finding of a file")
    frame: int
    pane: int
    size: tuple[int, int] = Field(description="Width and height in pixels")
    pixel_aspect: float
    box: Box
    outline: list[tuple[int, int]]
    size_mm: tuple[float, float] | None = Field(description="Width and height of the box; null when not calibrated")
    drawn: bool = Field(False, description="True if the box is a physician's, and not the finder's")
    scale_by_physician: bool = Field(False, description="True if `size_mm` rests on a scale that a physician set")


class ViewOfNodule(BaseModel):
    """A finding in a still, or one that stays in place over several frames of a loop."""

    input_id: int
    file: int = Field(description="The input's place in the case, from 1")
    plane: Plane | None
    state: Literal["found", "pending", "lost"] = Field(description="Whether its input's current result shows it")
    findings: list[int] = Field(description="Places in that result's `nodules`, from 1")
    picture: Picture | None
    opinion: NoduleOpinion | None = Field(description="Of this view alone")


class NoduleView(BaseModel):
    id: int | None = Field(description="Null for a proposed nodule, which the case's first edit stores")
    number: int
    side: Side | None
    level: Level | None
    views: list[ViewOfNodule]
    size: Diameters = Field(description="As entered, or else as measured on the views")
    confirmed_mm: float | None = Field(description="The largest diameter, once a physician has confirmed it")
    descriptors: Descriptors
    measured: list[str] = Field(description="The diameters and the shape that were measured and not entered")
    guidelines: Assessments
    opinion: NoduleOpinion | None
    opinion_note: str | None = Field(description="How the views were combined, or why there is no opinion")
    disagreement: str | None = Field(description="Between the model and the guidelines")
    outcomes: list[OutcomeView] = Field(description="Oldest first, withdrawn ones included")
    truth: Truth | None = Field(description="What the outcomes prove")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def place(self) -> str | None:
        if self.side in (None, "isthmus"):
            return self.side
        return f"{self.side} lobe, {self.level} third" if self.level else f"{self.side} lobe"

    @property
    def larger_view_mm(self) -> float | None:
        """What a view measures, where that exceeds every diameter."""
        seen = [rounded_mm(mm) for view in self.views if view.picture for mm in view.picture.size_mm or ()]
        return max((mm for mm in seen if self.size.largest_mm and mm > self.size.largest_mm), default=None)

    @property
    def key_view(self) -> ViewOfNodule | None:
        """One with a picture: the transverse one, where there is one."""
        shown = (view for view in self.views if view.picture)
        return min(shown, key=lambda view: view.plane != "transverse", default=None)

    @property
    def key_picture(self) -> Picture | None:
        return self.key_view.picture if self.key_view else None
