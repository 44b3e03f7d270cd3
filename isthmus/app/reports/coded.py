"""A report for machines: codes and numbers, which signing fixes along with its words. SR and FHIR both say these."""

import uuid
from typing import Literal

from pydantic import Field

from isthmus.app.wording import exact_percent, percent
from isthmus.models.evidence.zones import Zone
from isthmus.models.inputs.labs.values import LabValue, Level, ReferenceRange
from isthmus.models.results import Frozen

_NAMESPACE = uuid.UUID("6f0d6a0e-51c1-4d7b-9a53-0b7a3f1c82e4")


def derived_id(*parts: object) -> uuid.UUID:
    """The same whenever it is asked for, so that a receiver can tell a repeat from news."""
    return uuid.uuid5(_NAMESPACE, "/".join(map(str, parts)))


class Code(Frozen):
    scheme: Literal["SCT", "DCM", "LN", "99ISTHMUS"] = Field(description="As DICOM names it; 99 marks our own")
    value: str
    meaning: str


def own_code(value: str, meaning: str) -> Code:
    return Code(scheme="99ISTHMUS", value=value, meaning=meaning)


def snomed(value: str, meaning: str) -> Code:
    return Code(scheme="SCT", value=value, meaning=meaning)


THYROID = snomed("69748006", "Thyroid")
NODULE = snomed("27925004", "Nodule")


class Quantity(Frozen):
    name: Code
    value: float
    unit: str = Field(description="In UCUM")


class Evaluation(Frozen):
    name: Code
    value: Code


class Outline(Frozen):
    input_id: int
    frame: int = Field(description="From 0")
    points: list[tuple[int, int]] = Field(description="x, y of pixels, from 0")
    quantities: list[Quantity] = Field(description="Its extent, if the picture has a scale")


class Risk(Frozen):
    """A model's opinion."""

    task: Code
    model: str
    simulated: bool
    probabilities: dict[str, float] = Field(description="From 0 to 1: of the positive class, or else of every class")
    prevalence: float | None = Field(description="The site's. Without one, the probabilities are the cohort's")
    cohort_probability: float | None
    cohort_prevalence: float | None
    zone: Zone | None

    def percentages(self) -> dict[str, float]:
        """Rounding never makes one a certainty."""
        return {name: min(max(round(100 * p, 3), 0.001), 99.999) for name, p in self.probabilities.items()}

    def in_words(self) -> str:
        shares = ", ".join(f"of “{name}” {percent(p)}" for name, p in self.probabilities.items())
        cohort = f"the training cohort's prevalence of {percent(self.cohort_prevalence)}"
        if self.prevalence:
            at = f"at this site's prevalence of {exact_percent(self.prevalence)}"
            at += f" ({percent(self.cohort_probability)} at {cohort})"
        else:
            at = f"at {cohort}" if self.cohort_prevalence else "in the training cohort's mix"
        zone = f", {self.zone} zone" * bool(self.zone)
        return f"Model {self.model}{', SIMULATED' * self.simulated}: probability {shares} {at}{zone}."


class Finding(Frozen):
    """A nodule, a model's finding that is in no nodule, the neck, or what was made of a whole file."""

    key: str = Field(description="The same as its section's, if it has one")
    title: str
    track: uuid.UUID = Field(description="A nodule keeps that of the first exam that it is linked to")
    kind: Code
    category: Literal["imaging", "laboratory"] = "imaging"
    site: Code = THYROID
    level: Code | None = None
    summary: str = ""
    remarks: list[str] = Field([], description="On the model's opinion")
    outlines: list[Outline] = Field([], description="The key view's first")
    quantities: list[Quantity] = Field([])
    evaluations: list[Evaluation] = Field([])
    risks: list[Risk] = Field([])

    @property
    def key_extent(self) -> list[Quantity]:
        return self.outlines[0].quantities if self.outlines else []


class LabResult(Frozen):
    test: Code
    result: LabValue
    level: Level | None
    reference: ReferenceRange
    reference_is_typical: bool


class File(Frozen):
    input_id: int
    kind: str | None
    names_the_patient: bool = Field(description="False if its study may stand in another patient's record")


class Coded(Frozen):
    files: list[File]
    findings: list[Finding]
    labs: list[LabResult]
