"""Whose exam an input shows, and whether two inputs can show the same person."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from isthmus.models.inputs.formats import failing_as_damaged, format_of
from isthmus.models.inputs.source import Source, UnreadableError
from isthmus.models.inputs.words import spellings_of, words_of

Sex = Literal["female", "male", "other"]

MAX_TEXT_LENGTH = 200
FIRST_REAL_DATE = date(1900, 1, 2)  # Anonymisers write 1 January 1900, or an earlier day.
_FILLER = (
    "anon(ym(e|ous|i[sz]ed)?)?|de|deid|(de|un)?identified|removed|redacted|unknown|unk|unnamed|none|null|empty"
    "|default|dummy|emergency|not|available|(patient|pat|no|first|last)?(id|name)|patient|first|last|no|0+|x+"
)
# What anonymisers and empty forms leave. With a number of its own, as in ANON17, it is a pseudonym and counts.
_PLACEHOLDER_WORD = re.compile(f"({_FILLER})0*")
_YEARS_OF_SLACK = 2  # A stated age is rounded.


class Identity(BaseModel):
    """What was stated of a patient and an exam. Any of it may be missing."""

    model_config = ConfigDict(frozen=True)

    identifier: str | None = Field(None, description="The patient ID")
    issuer: str | None = Field(None, description="Who gave out the ID, such as a hospital")
    name: str | None = None
    birth_date: date | None = None
    sex: Sex | None = None
    age_years: float | None = Field(None, description="At the exam")
    exam_date: date | None = None

    def filled_from(self, other: Identity) -> Self:
        return self.model_copy(update={key: value for key, value in other if getattr(self, key) is None})

    @property
    def is_blank(self) -> bool:
        return not (self.identifier or self.name or self.birth_date or self.sex or self.age_years is not None)

    @property
    def birth_year(self) -> float | None:
        if self.birth_date:
            return self.birth_date.year
        return self.exam_date.year - self.age_years if self.exam_date and self.age_years is not None else None


def is_placeholder(text: str) -> bool:
    words = words_of(text)
    return "".join(words) == "na" or all(map(_PLACEHOLDER_WORD.fullmatch, words))


def key_of(text: str | None) -> str:
    """An ID or an issuer as it is compared. Punctuation and leading zeros count."""
    return (text or "").casefold()


def identity_of(source: Source) -> Identity:
    """From the DICOM header, without its placeholders. Blank for any other file."""
    with suppress(UnreadableError), failing_as_damaged("DICOM file"):
        for file in source.files:
            if format_of(file.path) == "DICOM":
                from isthmus.models.inputs import dicom  # Loading pydicom takes long.

                header = dicom.read_header(file.path, brief=True)
                patient, examined = dicom.patient_of(header), real_date(dicom.exam_date_of(header))
                identifier = real_text(patient.id)
                return Identity(
                    identifier=identifier,
                    issuer=identifier and real_text(patient.issuer),
                    name=real_text(patient.name),
                    birth_date=real_date(patient.birth_date) if patient.birth_date != examined else None,
                    sex=patient.sex,
                    age_years=patient.age_years if (patient.age_years or 0) < 120 else None,
                    exam_date=examined,
                )
    return Identity()


def real_text(text: str | None) -> str | None:
    if not text or is_placeholder(text := text[:MAX_TEXT_LENGTH]):
        return None
    return " ".join(text.replace("\0", "").split())


def real_date(day: date | None) -> date | None:
    return day if day and is_possible(day) else None


def is_possible(day: date) -> bool:
    """In some time zone it is tomorrow already."""
    return day >= FIRST_REAL_DATE and (day - date.today()).days <= 1


def contradiction(one: Identity, other: Identity) -> str | None:
    """What shows that these may be two people, if anything does. What either leaves out shows nothing."""
    for what, ours, theirs in (
        ("ID", key_of(one.identifier), key_of(other.identifier)),
        ("issuer", key_of(one.issuer), key_of(other.issuer)),
        ("birth date", one.birth_date, other.birth_date),
    ):
        if ours and theirs and ours != theirs:
            return what
    if {one.sex, other.sex} == {"female", "male"}:
        return "sex"
    if one.birth_year and other.birth_year and abs(one.birth_year - other.birth_year) > _YEARS_OF_SLACK:
        return "age"
    if one.name and other.name and not _names_agree(one, other):
        return "name"
    return None


def _names_agree(one: Identity, other: Identity) -> bool:
    """One may leave out parts of the other. With the same ID and birth date, a part may change, as on marriage."""
    shared = spellings_of(one.name) & spellings_of(other.name)
    if all(each.identifier and each.birth_date for each in (one, other)):
        return bool(shared)
    return any(all(spellings_of(word) & shared for word in str(each.name).split()) for each in (one, other))


def _is_same_person(one: Identity, other: Identity) -> bool:
    """Where both say who they are, they must also have an ID, a name or a birth date in common."""
    stated = [{key for key in ("identifier", "name", "birth_date") if getattr(each, key)} for each in (one, other)]
    return not contradiction(one, other) and (not all(stated) or bool(stated[0] & stated[1]))


@dataclass
class Person:
    identity: Identity
    members: list[int]  # Places in the list that was sorted into people.


def people_in(identities: Sequence[Identity], *, at_most: int) -> list[Person]:
    """Stops at one more than `at_most`. An input that says nothing, or fits several people, is left to none."""
    places: dict[Identity, list[int]] = {}
    for place, identity in enumerate(identities):
        if not identity.is_blank:
            places.setdefault(identity, []).append(place)
    people: list[Person] = []
    # The fullest come first, so that a sparse one cannot bridge two people.
    for identity in sorted(places, key=lambda each: (not each.identifier, list(dict(each).values()).count(None))):
        match [person for person in people if _is_same_person(person.identity, identity)]:
            case []:
                people.append(Person(identity, places[identity]))
            case [person]:
                person.identity = person.identity.filled_from(identity)
                person.members = sorted(person.members + places[identity])
        if len(people) > at_most:
            break
    return sorted(people, key=lambda person: person.members)


def merged(identities: Iterable[Identity]) -> Identity:
    """Of one person. The first to state a field gives it."""
    result = Identity()
    for identity in dict.fromkeys(identities):
        result = result.filled_from(identity)
    return result
