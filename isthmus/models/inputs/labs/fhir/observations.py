"""The results in one Observation, or in a Bundle of any type."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from pydantic import BaseModel, ConfigDict, JsonValue, TypeAdapter, ValidationError

from isthmus.models.inputs.identity import real_date
from isthmus.models.inputs.labs.catalogue import Test
from isthmus.models.inputs.labs.fhir import elements
from isthmus.models.inputs.labs.fhir.elements import Observation, Resource, Status, read_element
from isthmus.models.inputs.labs.fhir.subjects import Subject, subject_of
from isthmus.models.inputs.labs.fhir.values import named_test, value_of
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.values import LabValue

MAX_FHIR_BYTES = 8 * 2**20
MAX_RESULTS = 1000  # Of the tests that are known, in one request.

_JSON = TypeAdapter[JsonValue](JsonValue)
_LONG_AGO = datetime(1000, 1, 1, tzinfo=UTC)
_RANKS = {"preliminary": 0, "amended": 2, "corrected": 2}
_ROUNDING = 0.05  # Between one result in two units.

Content = dict[str, JsonValue]


class Result(BaseModel):
    """What one Observation says of one test."""

    model_config = ConfigDict(frozen=True)

    test: str
    value: LabValue | None  # Only a withdrawal may have none.
    status: Status
    resource_id: str
    effective: datetime | None
    issued: datetime | None

    @property
    def is_withdrawn(self) -> bool:
        return self.status == "entered-in-error"

    @property
    def order(self) -> tuple[datetime, int, datetime]:
        """A later sample counts for more, then a later stage of its result."""
        return self.effective or self.issued or _LONG_AGO, _RANKS.get(self.status, 1), self.issued or _LONG_AGO

    def is_of_same_observation(self, other: Result) -> bool:
        if self.resource_id and other.resource_id:
            return self.resource_id == other.resource_id
        return (self.effective, self.value) == (other.effective, other.value)


@dataclass(frozen=True, kw_only=True)
class Observed:
    place: str  # As a FHIRPath, such as "Bundle.entry[2].resource".
    subject: Subject
    day: date | None
    result: Result


@dataclass
class Reading:
    observed: list[Observed] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)  # Why, by place.
    names_a_test: bool = False


def read_observations(body: bytes, *, issuer: str | None = None) -> Reading:
    """Raises LabsError for any fault in a test that is known, so that no value is dropped unseen."""
    try:
        content = _JSON.validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise LabsError("The body is not JSON in UTF-8. Send an Observation or a Bundle.") from None
    if not isinstance(content, dict) or content.get("resourceType") not in ("Observation", "Bundle"):
        raise LabsError("Send a FHIR resource whose `resourceType` is Observation or Bundle.")
    found = list(_resources(content, str(content["resourceType"]), "", {}))
    patients = _by_reference([each for each in found if each.resource.resource_type == "Patient"])
    reading = Reading()
    for each in found:
        if each.resource.resource_type == "Observation":
            _read_observation(each, patients, issuer, reading)
    _drop_twins(reading)
    return reading


@dataclass(frozen=True)
class _Found:
    place: str
    content: Content
    resource: Resource
    full_url: str
    contained: Mapping[str, Content]  # What "#id" names from here.


def _resources(content: Content, place: str, full_url: str, beside: Mapping[str, Content]) -> Iterator[_Found]:
    resource = read_element(Resource, content, place)
    contained = {f"#{each.get('id')}": each for each in resource.contained} or beside
    yield _Found(place, content, resource, full_url, contained)
    for index, entry in enumerate(resource.entry):
        if entry.resource:
            yield from _resources(entry.resource, f"{place}.entry[{index}].resource", entry.full_url, {})
    for index, each in enumerate(resource.contained):
        if each.get("resourceType") == "Observation":  # As a DiagnosticReport may hold them.
            yield from _resources(each, f"{place}.contained[{index}]", "", contained)


def _by_reference(patients: list[_Found]) -> dict[str, Content]:
    named: dict[str, Content] = {}
    for each in patients:
        for reference in filter(None, (each.full_url, each.resource.id and f"Patient/{each.resource.id}")):
            if named.setdefault(reference, each.content) != each.content:
                raise LabsError(f"{each.place}: another Patient has the same id. Send them in separate requests.")
    return named


def _read_observation(found: _Found, patients: Mapping[str, Content], issuer: str | None, reading: Reading) -> None:
    components = found.content.get("component")
    parts = {found.place: found.content} | {
        f"{found.place}.component[{index}]": each
        for index, each in enumerate(components if isinstance(components, list) else [])
    }
    for place, content in parts.items():
        if not (test := named_test(read_element(elements.Coded, content, place).code, place)):
            reading.passed_over[place] = "It has no LOINC code of a test that Isthmus reads."
            continue
        reading.names_a_test = True
        observation = read_element(Observation, found.content, found.place)
        if observation.status in ("registered", "cancelled"):
            reading.passed_over[place] = f"Its status is {observation.status}."
        elif result := _result(test, observation, read_element(elements.Finding, content, place), place):
            moment = observation.effective or observation.issued
            day = real_date(moment.day) if moment else None
            subject = subject_of(observation.subject, _patient(found, observation, patients), day, issuer=issuer)
            reading.observed.append(Observed(place=place, subject=subject, day=day, result=result))
        else:
            reading.passed_over[place] = "It has no value."
        if len(reading.observed) > MAX_RESULTS:
            raise LabsError(f"A request holds at most {MAX_RESULTS:,} results. Send them in several.")


def _result(test: Test, observation: Observation, finding: elements.Finding, place: str) -> Result | None:
    withdrawn = observation.status == "entered-in-error"
    try:
        value = value_of(test, finding)
    except LabsError as error:
        if not withdrawn:
            raise LabsError(f"{place}: {error}") from None
        value = None
    if not (value or withdrawn):
        return None
    return Result(
        test=test.key,
        value=value,
        status=observation.status,
        resource_id=observation.id,
        effective=observation.effective.at if observation.effective else None,
        issued=observation.issued.at if observation.issued else None,
    )


def _patient(found: _Found, observation: Observation, patients: Mapping[str, Content]) -> elements.Patient | None:
    reference = observation.subject.reference.partition("/_history/")[0]
    content = found.contained.get(reference) or patients.get(reference)
    return read_element(elements.Patient, content, f"{found.place}.subject") if content else None


def _drop_twins(reading: Reading) -> None:
    """Two results of one test that nothing puts in order must agree."""
    firsts: dict[object, Observed] = {}
    for each in reading.observed:
        key = each.place if each.result.is_withdrawn else (each.subject, each.result.test, each.result.order)
        if (first := firsts.setdefault(key, each)) is not each:
            if not _agree(first.result.value, each.result.value):
                raise LabsError(
                    f"{first.place} and {each.place} give different results of one test, and neither is the later. "
                    "Give each its effectiveDateTime and its subject, or send one."
                )
            reading.passed_over[each.place] = f"It repeats {first.place}."
    reading.observed = list(firsts.values())


def _agree(one: LabValue | None, other: LabValue | None) -> bool:
    if not one or not other or one.value is None or other.value is None:
        return one == other
    return one.comparator == other.comparator and math.isclose(one.value, other.value, rel_tol=_ROUNDING)
