"""Whose value an Observation gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from isthmus.models.inputs.identity import Identity, key_of, real_date, real_text
from isthmus.models.inputs.labs.fhir.elements import Identifier, Patient, Reference
from isthmus.models.inputs.source import years_between


@dataclass(frozen=True)
class Subject:
    key: tuple[str, ...] | None  # The same for this patient in the sender's next request, if anything is.
    identity: Identity


def subject_of(named: Reference, patient: Patient | None, day: date | None, *, issuer: str | None) -> Subject:
    """`issuer`, unless it is None, stands in for what the identifier says of its own."""
    patient = patient or Patient()
    identifier = _record_number([named.identifier] if named.identifier else patient.identifier) or Identifier()
    number = real_text(identifier.value)
    stated_issuer = identifier.assigner.display or identifier.system
    name = next((each for each in patient.name if each.use not in ("old", "maiden", "nickname")), None)
    identity = Identity(
        identifier=number,
        issuer=number and real_text(stated_issuer if issuer is None else issuer),
        name=name and real_text(" ".join([name.family, *name.given]).strip() or name.text),
        birth_date=real_date(patient.birth_date.day) if patient.birth_date else None,
        sex=None if patient.gender == "unknown" else patient.gender,
        age_years=_age_years(patient, day or date.today()),
    )
    if number:
        return Subject((key_of(stated_issuer), key_of(number)), identity)
    # The id in "Patient/12" is a server's own and no patient ID. It only keeps that patient's values together.
    return Subject(None if named.reference[:1] in ("", "#") else (named.reference,), identity)


def _record_number(identifiers: Sequence[Identifier]) -> Identifier | None:
    """The medical record number. Among several that nothing ranks, none is guessed."""
    current = [each for each in identifiers if each.value and each.use != "old"]
    records = [each for each in current if "MR" in each.type.codes] or current
    chosen = [each for each in records if each.use == "usual"] or records
    return chosen[0] if len(chosen) == 1 else None


def _age_years(patient: Patient, day: date) -> float | None:
    """Where only a year or a month of birth is stated, the youngest that the patient may be."""
    if not (born := patient.birth_date) or not real_date(born.at.date()):
        return None
    last_day_of_year = date(born.at.year + 1, 1, 1) - timedelta(days=1)
    age = max(years_between(born.day or last_day_of_year, day), 0)
    return float(int(age)) if age < 120 else None
