"""A report, as the page, the text, the PDF and REST show it. Its numbers are words already, which signing fixes."""

from datetime import date, datetime

from pydantic import BaseModel, ConfigDict, Field

from isthmus.app.followup.views import day_in_words
from isthmus.app.reports.coded import Coded
from isthmus.app.wording import counted
from isthmus.models.inputs.identity import Identity

RESEARCH_USE = "For research use, not a cleared medical device."


class Outdated(BaseModel):
    """How the findings have changed since a text was written."""

    before: list[str]
    now: list[str]


class Section(BaseModel):
    key: str
    title: str
    text: str = Field(description="The physician's, or else the draft. A section without text is not printed")
    draft: str = Field(description="As it follows from the exam")
    edited_by: str | None = None
    outdated: Outdated | None = Field(None, description="Save the text again, or drop it, before signing")

    @classmethod
    def drafted(cls, key: str, title: str, lines: list[str]) -> Section:
        return cls(key=key, title=title, text="\n".join(lines), draft="\n".join(lines))


class Statement(BaseModel):
    """What was sent, or what the models said. Nobody edits it."""

    title: str
    lines: list[str]
    aside: bool = Field(False, description="For reference only, so it is set small or folded away")


class KeyImage(BaseModel):
    caption: str
    result_id: int
    name: str = Field(description="Of the picture among that result's files")
    size: tuple[float, float] = Field(description="Width and height, in the outline's coordinates")
    aspect: float = Field(description="Its width over its height, as it is to be shown")
    outline: list[tuple[int, int]] = []
    finding: str | None = Field(None, description="The key of the coded finding that it shows")


class Figure(BaseModel):
    svg: str
    caption: str


class ModelEvidence(BaseModel):
    version: str
    checksum: str
    title: str
    lines: list[str]
    table: list[list[str]] = Field(description="A row of headings, then a row for each measure; a column for each set")
    curves: list[Figure]


class Content(BaseModel):
    """All that a signature covers."""

    title: str
    patient: Identity
    exam_date: date
    exam_date_assumed: bool
    warnings: list[str] = Field(description="That an input or a model is simulated, or whose case it is in doubt")
    simulated: bool
    sections: list[Section]
    statements: list[Statement]
    images: list[KeyImage]
    diagram: Figure | None
    evidence: list[ModelEvidence]
    coded: Coded

    def particulars(self) -> list[tuple[str, str]]:
        who = self.patient
        rows = {
            "Patient": who.name or "Name not stated",
            "Patient ID": who.identifier,
            "Issuer": who.issuer,
            "Born": who.birth_date and day_in_words(who.birth_date),
            "Age": None if who.age_years is None else counted(int(who.age_years), "year"),
            "Sex": who.sex,
            "Uploaded" if self.exam_date_assumed else "Examined": day_in_words(self.exam_date),
        }
        return [(name, value) for name, value in rows.items() if value]


class Signature(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    signer_name: str
    signed_at: datetime

    @property
    def moment(self) -> str:
        return f"{day_in_words(self.signed_at)}, {self.signed_at:%H:%M} UTC"


class Addendum(Signature):
    text: str


class Report(Content):
    case_id: str
    revision: int = Field(description="The exam's. Send it with the next change")
    fingerprint: str = Field(description="Of all that a signature covers. Send it as `seen` to edit or sign")
    signature: Signature | None = Field(None, description="Null while the report is preliminary")
    addenda: list[Addendum] = Field([], description="Oldest first")
    pending: bool = Field(False, description="Some of the case is still being analysed")
    obstacles: list[str] = Field([], description="Why it cannot be signed as it is")

    @property
    def signatures(self) -> list[Signature]:
        """Its own, then those of its addenda. Their number is its edition, so a preliminary report is edition 0."""
        return [self.signature, *self.addenda] if self.signature else []

    @property
    def standing(self) -> str:
        if not self.signature:
            return "Preliminary: not signed by a physician"
        return {0: "Signed", 1: "Signed, with an addendum"}.get(len(self.addenda), "Signed, with addenda")
