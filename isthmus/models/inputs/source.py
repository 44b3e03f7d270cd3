"""What an upload becomes before it is read: sources, each of which gets one result."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

ULTRASOUND = "ultrasound"
SLIDE = "slide"
MRI = "mri"


class UnreadableError(Exception):
    """Its text gives the uploader the cause and the remedy. It may quote their data, so it is never logged."""


class OtherKindError(Exception):
    """The pixels show another kind of input than the headers suggested."""

    def __init__(self, kind: str) -> None:
        self.kind = kind


@dataclass(frozen=True, kw_only=True)
class NamedFile:
    name: str  # As the user knows it: text to show, never a path to open.
    path: Path
    found_in: Path | None = None  # The folder that a command was given, if it was not given the file itself.


@dataclass(frozen=True, kw_only=True)
class Source:
    """One input of a case: a picture, a loop, or all the files of a series."""

    name: str
    kind: str | None  # A key of `analysis.MODALITIES`; None when `problem` says why it cannot be read.
    files: tuple[NamedFile, ...]
    problem: str | None = None
    content: str | None = None  # As JSON, where the input is only a part of its file: a row of a table.


@dataclass(frozen=True, kw_only=True)
class Patient:
    """What a file says of its patient."""

    id: str | None = None
    issuer: str | None = None
    name: str | None = None
    birth_date: date | None = None
    sex: Literal["female", "male", "other"] | None = None
    age_years: float | None = None  # At the exam.


def years_between(born: date, day: date) -> float:
    """In whole months, so that the age turns on the birthday."""
    return (12 * (day.year - born.year) + day.month - born.month - (day.day < born.day)) / 12
