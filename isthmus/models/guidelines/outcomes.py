"""Cytology and pathology, and what they prove. Bethesda: Ali et al., Thyroid 2023;33:1039."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

Truth = Literal["benign", "malignant"]


class Bethesda(NamedTuple):
    name: str
    risk: str  # In adults: the mean and the range.
    management: str
    older_name: str | None = None
    other_names: tuple[str, ...] = ()


BETHESDA = {
    "I": Bethesda(
        "nondiagnostic",
        "13% (5–20)",
        "repeat FNA under ultrasound",
        "unsatisfactory",
        ("nondiagnostic or unsatisfactory", "ND"),
    ),
    "II": Bethesda("benign", "4% (2–7)", "clinical and ultrasound follow-up"),
    "III": Bethesda(
        "atypia of undetermined significance",
        "22% (13–30)",
        "repeat FNA, molecular test, diagnostic lobectomy or surveillance",
        "FLUS",
        ("AUS", "AUS/FLUS", "follicular lesion of undetermined significance"),
    ),
    "IV": Bethesda(
        "follicular neoplasm",
        "30% (23–34)",
        "molecular test or diagnostic lobectomy",
        "suspicious for a follicular neoplasm",
        ("suspicious for follicular neoplasm", "FN", "SFN", "FN/SFN"),
    ),
    "V": Bethesda(
        "suspicious for malignancy",
        "74% (67–83)",
        "molecular test, lobectomy or near-total thyroidectomy",
        other_names=("SFM",),
    ),
    "VI": Bethesda("malignant", "97% (97–100)", "lobectomy or near-total thyroidectomy"),
}


class Diagnosis(NamedTuple):
    name: str
    truth: Truth | None


# After the WHO classification of 2022, whose low-risk neoplasms are neither benign nor malignant.
PATHOLOGY = {
    "nodular_disease": Diagnosis("follicular nodular disease", "benign"),
    "follicular_adenoma": Diagnosis("follicular adenoma", "benign"),
    "oncocytic_adenoma": Diagnosis("oncocytic adenoma", "benign"),
    "thyroiditis": Diagnosis("thyroiditis", "benign"),
    "benign": Diagnosis("other benign lesion", "benign"),
    "niftp": Diagnosis("NIFTP", None),
    "uncertain_potential": Diagnosis("tumour of uncertain malignant potential", None),
    "hyalinising_trabecular": Diagnosis("hyalinising trabecular tumour", None),
    "papillary": Diagnosis("papillary carcinoma", "malignant"),
    "follicular_carcinoma": Diagnosis("follicular carcinoma", "malignant"),
    "oncocytic_carcinoma": Diagnosis("oncocytic carcinoma", "malignant"),
    "high_grade": Diagnosis("high-grade or poorly differentiated carcinoma", "malignant"),
    "anaplastic": Diagnosis("anaplastic carcinoma", "malignant"),
    "medullary": Diagnosis("medullary carcinoma", "malignant"),
    "malignant": Diagnosis("other malignancy", "malignant"),
}


def _words(text: str) -> str:
    """Word breaks count, so that "I/II" is not read as III."""
    text = re.sub(r"bethesda|category", " ", text.casefold().replace("non-", "non"))
    return " ".join(re.findall(r"[^\W_]+", text))


_BETHESDA_BY_SPELLING = {
    _words(f"{prefix} {name}"): numeral
    for number, (numeral, category) in enumerate(BETHESDA.items(), start=1)
    for prefix in ("", numeral, str(number))
    for name in ("", category.name, category.older_name or "", *category.other_names)
    if prefix or name
}
_PATHOLOGY_BY_SPELLING = {_words(name): key for key, each in PATHOLOGY.items() for name in (key, each.name)}


def bethesda_category(text: str) -> str | None:
    """The Roman numeral for "III", "Bethesda 3", "FLUS", "III: AUS" and the like."""
    return _BETHESDA_BY_SPELLING.get(_words(text))


def pathology_diagnosis(text: str) -> str | None:
    return _PATHOLOGY_BY_SPELLING.get(_words(text))


def ground_truth(*, cytology: Sequence[str], pathology: Sequence[str]) -> Truth | None:
    """Each oldest first. Pathology overrules cytology, which proves something only in categories II and VI."""
    if pathology:
        found = {PATHOLOGY[each].truth for each in pathology}
        return found.pop() if len(found) == 1 else None
    diagnostic = [each for each in cytology if each != "I"]
    if "VI" in diagnostic:
        return None if "II" in diagnostic[diagnostic.index("VI") :] else "malignant"
    # A benign repeat settles atypia, but not a neoplasm or a suspicion of cancer.
    return "benign" if diagnostic[-1:] == ["II"] and not {"IV", "V"} & set(diagnostic) else None
