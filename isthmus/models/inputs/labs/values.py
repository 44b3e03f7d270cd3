"""What is known of one patient and one nodule, apart from pictures. None means "not entered"."""

import hashlib
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from isthmus.models.inputs.source import Patient

LABS = "labs"  # The kind of input.

Comparator = Literal["<", "<=", ">", ">="]
Level = Literal["low", "normal", "high"]


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")


class ReferenceRange(_Value):
    """In the test's standard unit. Both ends count as normal."""

    low: float | None = Field(None, ge=0)
    high: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("A range needs a low end, a high end or both.")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("A range's low end must lie below its high end.")
        return self

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return f"up to {self.high:g}" if self.low is None else f"from {self.low:g}"
        return f"{self.low:g}–{self.high:g}"


class LabValue(_Value):
    value: float | None = Field(description='In `unit`; null for a result in words, such as "haemolysed"')
    comparator: Comparator | None = Field(None, description="Makes `value` a bound")
    unit: str = Field(description="The test's standard unit")
    text: str = Field(description="As it was entered, with its unit")
    flag: Literal["low", "high", "abnormal"] | None = Field(None, description="The laboratory's own mark")
    reference: ReferenceRange | None = Field(None, description="The range that was sent with the result")

    def __str__(self) -> str:
        if self.value is None:
            return self.text
        sign = {"<=": "≤", ">=": "≥"}.get(self.comparator or "", self.comparator or "")
        return f"{sign}{round(self.value, 4):.8g} {self.unit}"

    def is_below(self, limit: float) -> bool | None:
        """None unless every value that a bound allows agrees."""
        if self.value is None:
            return None
        below = self.value <= limit if self.comparator == "<" else self.value < limit
        undecided = {"<": not below, ">": below}.get((self.comparator or " ")[0], False)
        return None if undecided else below

    def is_above(self, limit: float) -> bool | None:
        if self.value is None:
            return None
        above = self.value >= limit if self.comparator == ">" else self.value > limit
        undecided = {"<": above, ">": not above}.get((self.comparator or " ")[0], False)
        return None if undecided else above

    def level_in(self, reference: ReferenceRange) -> Level | None:
        low = self.is_below(reference.low) if reference.low else False
        high = self.is_above(reference.high) if reference.high else False
        if low or high:
            return "low" if low else "high"
        return None if None in (low, high, self.value) else "normal"


class Labs(_Value):
    patient_id: str | None = None
    age_years: float | None = None
    sex: Literal["female", "male", "other"] | None = None
    tests: dict[str, LabValue] = Field({}, description="tsh, ft4, ft3, tg, tgab, tpoab, trab, calcitonin, cea")
    size_mm: float | None = Field(None, description="The nodule's largest diameter")
    composition: Literal["cystic", "spongiform", "mixed", "solid"] | None = None
    echogenicity: Literal["anechoic", "hyperechoic", "isoechoic", "hypoechoic", "very_hypoechoic"] | None = None
    shape: Literal["regular", "irregular", "wider_than_tall", "taller_than_wide"] | None = None
    margin: Literal["smooth", "ill_defined", "lobulated", "irregular", "extrathyroidal"] | None = None
    calcification: Literal["none", "comet_tail", "present", "macrocalcification", "rim", "punctate"] | None = None
    blood_flow: Literal["normal", "increased"] | None = None
    tirads: Literal["1", "2", "3", "4", "4a", "4b", "4c", "5", "6"] | None = None
    gland: Literal["even", "uneven"] | None = Field(None, description="The echo pattern of the gland")
    multifocal: Literal["no", "yes"] | None = Field(None, description="Whether the gland holds several nodules")
    left_node_mm: float | None = Field(None, description="The longest left neck lymph node; 0 if there is none")
    right_node_mm: float | None = None

    @property
    def patient(self) -> Patient:
        return Patient(id=self.patient_id, sex=self.sex, age_years=self.age_years)

    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    def in_words(self, key: str) -> str:
        """A field as it is shown; empty if it was not entered."""
        value = getattr(self, key) if key in Labs.model_fields else self.tests.get(key)
        if isinstance(value, float):
            return f"{value:g} {key.rpartition('_')[2]}"
        return value.replace("_", " ") if isinstance(value, str) and key != "patient_id" else str(value or "")

    def number(self, key: str) -> float | None:
        """A test's value in its standard unit. A bound stands for its own number."""
        return self.tests[key].value if key in self.tests else None
