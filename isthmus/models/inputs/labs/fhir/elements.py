"""The few elements of FHIR R4 that are read. All others are passed over."""

import re
from datetime import UTC, date, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PlainValidator, ValidationError
from pydantic.alias_generators import to_camel

from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.values import Comparator

Status = Literal[
    "registered", "preliminary", "final", "amended", "corrected", "cancelled", "entered-in-error", "unknown"
]


class Moment(NamedTuple):
    at: datetime  # The start, where only a year, a month or a day is stated.
    day: date | None  # As written, so in the sender's time zone.


def _moment(text: object) -> Moment:
    if not isinstance(text, str) or not re.fullmatch(r"[12]\d{3}(-\d\d(-\d\d(T.{5,30})?)?)?", text):
        raise ValueError("it is no date or time such as 2026-03-27T08:30:00+01:00")
    has_day = len(text) >= 10
    at = datetime.fromisoformat(text if has_day else f"{text}-01-01"[:10])
    return Moment(at if at.tzinfo else at.replace(tzinfo=UTC), at.date() if has_day else None)


Time = Annotated[Moment, PlainValidator(_moment)]


class Element(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, allow_inf_nan=False)


class Coding(Element):
    system: str = ""
    code: str = ""
    display: str = ""


class Concept(Element):
    coding: list[Coding] = []
    text: str = ""

    @property
    def codes(self) -> list[str]:
        return [each.code for each in self.coding]


class Quantity(Element):
    value: float | None = Field(None, strict=True)
    comparator: Comparator | None = None
    unit: str = ""
    code: str = ""


class Range(Element):
    low: Quantity = Quantity()
    high: Quantity = Quantity()
    type: Concept | None = None
    text: str = ""


class Coded(Element):
    code: Concept


class Finding(Coded):
    """An Observation, or one of its components."""

    model_config = ConfigDict(extra="allow")  # So that a value of another type is noticed.

    value_quantity: Quantity | None = None
    value_string: str = ""
    value_codeable_concept: Concept | None = None
    interpretation: list[Concept] = []
    reference_range: list[Range] = []
    modifier_extension: list[JsonValue] = []


class Named(Element):
    display: str = ""


class Identifier(Element):
    use: str = ""
    type: Concept = Concept()
    system: str = ""
    value: str = ""
    assigner: Named = Named()


class Reference(Element):
    reference: str = ""
    identifier: Identifier | None = None


class Period(Element):
    start: Time | None = None


class Observation(Element):
    id: str = Field("", max_length=64)
    status: Status
    subject: Reference = Reference()
    effective_date_time: Time | None = None
    effective_instant: Time | None = None
    effective_period: Period = Period()
    issued: Time | None = None

    @property
    def effective(self) -> Moment | None:
        return self.effective_date_time or self.effective_instant or self.effective_period.start


class HumanName(Element):
    use: str = ""
    text: str = ""
    family: str = ""
    given: list[str] = []


class Patient(Element):
    identifier: list[Identifier] = []
    name: list[HumanName] = []
    gender: Literal["female", "male", "other", "unknown"] = "unknown"
    birth_date: Time | None = None


class Resource(Element):
    """What any resource may have, and a Bundle's entries."""

    resource_type: str
    id: str = ""
    entry: list[Entry] = []
    contained: list[dict[str, JsonValue]] = []


class Entry(Element):
    full_url: str = ""
    resource: dict[str, JsonValue] | None = None


def read_element[AnyElement: Element](kind: type[AnyElement], content: JsonValue, place: str) -> AnyElement:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise LabsError(f"{place}{where}: {first['msg'].removeprefix('Value error, ')}.") from None
