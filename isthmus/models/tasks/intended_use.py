"""Who a model is not for."""

from dataclasses import replace

from isthmus.models.bundle import Manifest
from isthmus.models.inputs.source import Patient


def at_youngest(in_file: Patient, in_case: Patient) -> Patient:
    """A child gets no adult's number, whether the file or the case says so."""
    ages = [each.age_years for each in (in_file, in_case) if each.age_years is not None]
    return replace(in_file, age_years=min(ages, default=None))


def outside_intended_use(patient: Patient, manifest: Manifest) -> str | None:
    """The reason to give no number, if the patient is known to be outside the model's intended use."""
    age, minimum = patient.age_years, manifest.minimum_age_years
    if age is not None and minimum is not None and age < minimum:
        return (
            f"The patient is under {minimum:g}, and this model is for adults. "
            "Nodules in children carry other risks and follow other guidelines."
        )
    return None
