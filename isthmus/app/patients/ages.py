"""A patient's age at an exam, which decides whether a model may give a number."""

from collections.abc import Iterable
from datetime import date
from typing import Any, Protocol

from isthmus.models.inputs.identity import Identity
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.source import Patient, years_between
from isthmus.models.tasks.intended_use import at_youngest


class Aged(Protocol):
    """A case, or a row with these two of its columns."""

    @property
    def age_years(self) -> float | None: ...

    @property
    def labs(self) -> dict[str, Any] | None: ...


def age_at(exam_date: date, identities: Iterable[Identity]) -> float | None:
    """The youngest that any of them states, so that a child gets no adult's number."""
    ages = []
    for each in identities:
        ages.append(each.age_years)
        if each.birth_date and each.birth_date <= exam_date:
            ages.append(years_between(each.birth_date, exam_date))
    return min((age for age in ages if age is not None), default=None)


def patient_for_models(case: Aged) -> Patient:
    return at_youngest(Labs.model_validate(case.labs or {}).patient, Patient(age_years=case.age_years))
