"""What an analysis gives: the JSON of `isthmus analyze`, of REST and of the result table."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from isthmus.models.evidence.prevalence import shift_prevalence
from isthmus.models.evidence.wording import percent
from isthmus.models.evidence.zones import ZONES, Zone
from isthmus.models.geometry import Box

Status = Literal["ok", "refused", "unreadable"]
NODULE_TASK = "nodule"
HIDDEN = "The model's opinion is hidden until you have entered your own."
CORRECTED_BOXES = (
    "A physician drew, changed or removed a box. The evidence was measured with the finder's own boxes, "
    "so it may not hold for this opinion."
)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Inspection(Frozen):
    """What was read from one input. Each kind of input adds its own fields."""

    file: str
    kind: str | None
    status: Status
    reason: str | None = None

    def in_words(self) -> list[str]:
        """Lines for a terminal, when the status is "ok"."""
        return [str(self.kind)]


class Opinion(Frozen):
    """One model's answer to one question."""

    task: str
    model: str
    simulated: bool = Field(description="True if the model was trained on simulated data")
    probabilities: dict[str, float] = Field(description="By class; at `prevalence`, or else the cohort's")
    cohort_probabilities: dict[str, float] = Field(description="At the training cohort's class shares")
    positive_class: str | None = Field(description="What the zone and the prevalences refer to")
    prevalence: float | None = Field(None, description="The site's, once an admin has set it for this task")
    cohort_prevalence: float | None
    zone: Zone | None
    votes: dict[str, dict[str, float]] = Field(description="Each ensemble member's `probabilities`")

    @property
    def likeliest(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    def votes_for(self, name: str) -> dict[str, float]:
        return {member: vote[name] for member, vote in self.votes.items()}

    def at_prevalence(self, new: float | None) -> Self:
        old = self.prevalence or self.cohort_prevalence
        if old is None or new is None:
            return self

        def restated(by_class: Mapping[str, float]) -> dict[str, float]:
            positive = shift_prevalence(by_class[str(self.positive_class)], old=old, new=new)
            return {name: positive if name == self.positive_class else 1 - positive for name in by_class}

        votes = {member: restated(vote) for member, vote in self.votes.items()}
        return self.model_copy(
            update={"probabilities": restated(self.probabilities), "votes": votes, "prevalence": new}
        )


class Unanswered(Frozen):
    task: str
    model: str | None = Field(None, description="The model that refused; null where the site has none")
    reason: str


class Result(Inspection):
    """What was read from one input, and what the models make of it."""

    opinions: list[Opinion] = []
    unanswered: list[Unanswered] = Field([], description="The questions that got no probability, and why")

    def all_opinions(self) -> list[Opinion]:
        """With any that a kind of result holds in fields of its own."""
        return self.opinions

    @property
    def outcome(self) -> str:
        """In a word: the highest zone, or else "read", "refused" or "unreadable"."""
        zones = [each.zone for each in self.opinions if each.zone]
        return max(zones, key=ZONES.index) if zones else "read" if self.status == "ok" else self.status

    def with_answers(self, answers: Sequence[Opinion | Unanswered]) -> Self:
        return self.model_copy(
            update={
                "opinions": [each for each in answers if isinstance(each, Opinion)],
                "unanswered": [each for each in answers if isinstance(each, Unanswered)],
            }
        )

    def without_opinions(self) -> Self:
        """For a physician who reads first. A kind of result also drops whatever else tells what its models think."""
        hidden = [Unanswered(task=each.task, model=each.model, reason=HIDDEN) for each in self.opinions]
        return self.with_answers([*hidden, *self.unanswered])

    def at_prevalence(self, prevalence_by_task: Mapping[str, float]) -> Self:
        """The same result with its probabilities restated for a site. Zones do not move."""
        opinions = [each.at_prevalence(prevalence_by_task.get(each.task)) for each in self.opinions]
        return self.model_copy(update={"opinions": opinions})


class OtherResult(Result):
    """Of any input but ultrasound. It has that line's fields, all empty, so that one loop can read every result."""

    frames: None = None
    mm_per_pixel: None = None
    p_malignant: None = None
    zone: None = None
    model: None = None
    nodules: list[None] = Field([], max_length=0)


class UltrasoundInspection(Inspection):
    frames: int | None = None
    mm_per_pixel: tuple[float, float] | None = Field(None, description="x, y; null when not calibrated")
    colour_doppler: bool | None = None

    def in_words(self) -> list[str]:
        scale = "{:.4g} × {:.4g} mm a pixel".format(*self.mm_per_pixel) if self.mm_per_pixel else "not calibrated"
        frames = "1 frame" if self.frames == 1 else f"{self.frames} frames"
        return [f"ultrasound, {frames}, {scale}, {'colour Doppler' if self.colour_doppler else 'no Doppler'}"]


class Place(Frozen):
    model_config = ConfigDict(extra="forbid")

    frame: int = Field(0, ge=0, description="From 0")
    box: Box = Field(description="xmin, ymin, xmax, ymax in the uploaded image's pixels")


class PaneScale(Frozen):
    mm_per_pixel: tuple[float, float] = Field(description="x, y")
    by_physician: bool = Field(description="Set from the picture's ruler, and not stated by the file")


class Nodule(Frozen):
    frame: int = Field(description="The frame that shows it, from 0")
    pane: int = Field(description="The pane of that frame, from 0")
    box: Box = Field(description="xmin, ymin, xmax, ymax in the uploaded image's pixels")
    outline: list[tuple[int, int]] = Field(description="x, y points of a closed line")
    score: float = Field(description="The finder's confidence")
    p_malignant: float = Field(description="At the result's `prevalence`")
    p_cohort: float = Field(description="At the result's `cohort_prevalence`")
    zone: Zone
    votes: dict[str, float] = Field(description="Each ensemble member's probability, at `prevalence`")
    size_mm: tuple[float, float] | None = Field(description="Width, height; null when not calibrated")
    drawn: bool = Field(False, description="True if the box is a physician's, and not the finder's")
    scale_by_physician: bool = Field(False, description="True if `size_mm` rests on a scale that a physician set")


class JudgedFrame(Frozen):
    index: int = Field(description="Its place in the loop, from 0")
    size: tuple[int, int] = Field(description="Width and height in pixels")
    panes: list[Box]
    scales: list[PaneScale | None] = Field([], description="Of each pane; null where it is unknown")
    picture: str = Field(description="The name of the stored picture of this frame")
    reason: str | None = Field(None, description="Why this frame was left out of the opinion")


class UltrasoundResult(Result, UltrasoundInspection):
    p_malignant: float | None = Field(None, description="The file's overall opinion, at `prevalence`")
    p_cohort: float | None = Field(None, description="The same opinion at `cohort_prevalence`")
    zone: Zone | None = None
    votes: dict[str, float] = Field({}, description="Each ensemble member's probability, at `prevalence`")
    model: str | None = None
    prevalence: float | None = None
    cohort_prevalence: float | None = Field(None, description="The share of cancers in the training cohort")
    nodules: list[Nodule] = Field([], description="Ordered by `score`")
    judged_frames: list[JudgedFrame] = []
    pixel_aspect: float = Field(1.0, description="A pixel's height over its width")
    simulated_input: bool = Field(False, description="True for the sample frame, which shows no patient")
    simulated_model: bool = Field(False, description="True if the model was trained on simulated data")
    scale_by_physician: bool = Field(False, description="True if a physician set a pane's scale")
    removed: list[Place] = Field([], description="The finder's boxes that a physician removed or replaced")
    unjudged_boxes: list[Place] = Field([], description="A physician's boxes on scans that the model refuses")
    caveat: str | None = Field(None, description="Why the evidence may not hold for this result")

    @property
    def outcome(self) -> str:
        """Here "ok" means that no nodule was found."""
        return self.zone or self.status

    def frame_nearest(self, index: int) -> JudgedFrame:
        return min(self.judged_frames, key=lambda frame: abs(frame.index - index))

    def without_opinions(self) -> Self:
        """The `reason` keeps it from reading as if no nodule had been found."""
        blank: dict[str, object] = {"p_malignant": None, "p_cohort": None, "zone": None, "votes": {}, "nodules": []}
        return super().without_opinions().model_copy(update={**blank, "reason": self.reason or HIDDEN})

    def letter_of(self, finding: Nodule) -> str:
        """Findings go by letters within their frame, since numbers belong to the patient's nodules."""
        place = [each for each in self.nodules if each.frame == finding.frame].index(finding)
        return chr(ord("A") + place % 26) * (place // 26 + 1)

    def all_opinions(self) -> list[Opinion]:
        if self.p_malignant is None or self.p_cohort is None:
            return self.opinions

        def by_class(p: float) -> dict[str, float]:
            return {"benign": 1 - p, "malignant": p}

        nodule = Opinion(
            task=NODULE_TASK,
            model=self.model,
            simulated=self.simulated_model,
            probabilities=by_class(self.p_malignant),
            cohort_probabilities=by_class(self.p_cohort),
            positive_class="malignant",
            prevalence=self.prevalence,
            cohort_prevalence=self.cohort_prevalence,
            zone=self.zone,
            votes={member: by_class(p) for member, p in self.votes.items()},
        )
        return [nodule, *self.opinions]

    def in_words(self) -> list[str]:
        model = f"{self.model}, SIMULATED" if self.simulated_model else self.model
        if self.p_malignant is None or self.prevalence is None:
            return [f"no nodule found, which does not mean benign ({model})"]
        lines = [
            f"{percent(self.p_malignant)} probability of malignancy at a prevalence of {percent(self.prevalence)}, "
            f"{self.zone} zone ({model})"
        ]
        for nodule in self.nodules:
            pixels = f"{nodule.box.width} × {nodule.box.height} pixels"
            size = "{:.1f} × {:.1f} mm".format(*nodule.size_mm) if nodule.size_mm else pixels
            frame = f" of frame {nodule.frame + 1}" if self.frames != 1 else ""
            place = f"x {nodule.box.xmin}, y {nodule.box.ymin}{frame}"
            lines.append(f"nodule at {place}: {size}, {percent(nodule.p_malignant)}, {nodule.zone} zone")
        return lines

    def at_prevalence(self, prevalence_by_task: Mapping[str, float]) -> Self:
        result = super().at_prevalence(prevalence_by_task)
        old, new = self.prevalence, prevalence_by_task.get(NODULE_TASK)
        if old is None or new is None:
            return result

        def restated(p_malignant: float, votes: Mapping[str, float]) -> dict[str, object]:
            return {
                "p_malignant": shift_prevalence(p_malignant, old=old, new=new),
                "votes": {member: shift_prevalence(p, old=old, new=new) for member, p in votes.items()},
            }

        nodules = [each.model_copy(update=restated(each.p_malignant, each.votes)) for each in self.nodules]
        overall = {} if self.p_malignant is None else restated(self.p_malignant, self.votes)
        return result.model_copy(update={**overall, "prevalence": new, "nodules": nodules})
