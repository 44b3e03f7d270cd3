"""Identity as people type it, in a form or as JSON."""

import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from isthmus.app.problems import Problem
from isthmus.models.inputs.identity import MAX_TEXT_LENGTH, Identity, Sex, is_placeholder, is_possible

_SEXES = {"f": "female", "w": "female", "m": "male", "o": "other", "u": None, "unknown": None}
_TITLES = {"identifier": "Patient ID", "age_years": "Age"}


def _text(value: object) -> object:
    if type(value) not in (str, int):
        return value
    if len(text := " ".join(re.sub(r"[\x00-\x1f^]", " ", str(value)).split())) > MAX_TEXT_LENGTH:
        raise ValueError(f"it holds at most {MAX_TEXT_LENGTH} characters")
    return text or None


def _sex(value: object) -> object:
    return _SEXES.get(word := str(_text(value) or "u").lower(), word)


def _age(value: object) -> object:
    return (value.strip().replace(",", ".") or None) if isinstance(value, str) else value


def _date(value: object) -> date | None:
    if value is None or not (text := str(value).strip()):
        return None
    readings = []
    if parts := re.fullmatch(r"(\d{4})([-/.]?)(\d\d|(?<=\D)\d)\2(\d\d|(?<=\D)\d)", text):
        readings = [parts.group(1, 3, 4)]
    elif parts := re.fullmatch(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})", text):
        readings = [parts.group(4, 3, 1)] + ([] if parts[2] == "." else [parts.group(4, 1, 3)])
    days = set()
    for reading in readings:
        with suppress(ValueError):
            days.add(date(*map(int, reading)))
    if len(days) != 1:
        cause = "either number could be the month" if days else "this is no date"
        raise ValueError(f"{cause}; write it as year-month-day, such as 1980-03-27")
    if not is_possible(day := days.pop()):
        raise ValueError("it must lie between 1900 and today")
    return day


Text = Annotated[str | None, BeforeValidator(_text)]
Day = Annotated[date | None, BeforeValidator(_date)]


class TypedIdentity(Identity):
    model_config = ConfigDict(extra="forbid")

    identifier: Text = Field(None, description="The patient ID. Without one, the case is filed under no patient")
    issuer: Text = Field(None, description="Who gave out the ID, such as a hospital")
    name: Text = None
    birth_date: Day = None
    sex: Annotated[Sex | None, BeforeValidator(_sex)] = None
    age_years: Annotated[float | None, BeforeValidator(_age)] = Field(None, ge=0, lt=120, description="At the exam")
    exam_date: Day = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.identifier and is_placeholder(self.identifier):
            raise ValueError("This patient ID is a placeholder that many patients could share. Leave it empty")
        if self.issuer and not self.identifier:
            raise ValueError("An issuer needs the patient ID that it gave out")
        if self.birth_date and self.exam_date and self.birth_date > self.exam_date:
            raise ValueError("The birth date lies after the exam date")
        return self

    @classmethod
    def read(cls, sent: bytes | dict[str, str]) -> Self:
        """From JSON or a form's fields. Raises a Problem that names the field at fault."""
        try:
            return cls.model_validate_json(sent) if isinstance(sent, bytes) else cls.model_validate(sent)
        except ValidationError as error:
            first = error.errors()[0]
            fault, field = first["msg"].removeprefix("Value error, "), str(next(iter(first["loc"]), ""))
            if first["type"] == "extra_forbidden":
                raise Problem(422, f"A patient has no `{field}`, only {', '.join(cls.model_fields)}.") from None
            title = _TITLES.get(field, field.replace("_", " ").capitalize())
            raise Problem(422, f"{title}: {fault}." if title else f"{fault}.") from None

    @property
    def identity(self) -> Identity:
        return Identity(**{key: getattr(self, key) for key in Identity.model_fields})
