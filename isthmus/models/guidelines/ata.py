"""The ATA's sonographic patterns: Haugen et al., Thyroid 2016;26:1. Its thresholds mean "at least"."""

from isthmus.models.guidelines.assessment import Assessment, Category, at_least, more_than, otherwise, unclassifiable
from isthmus.models.guidelines.descriptors import Descriptors

SYSTEM = "ATA 2015"

_FOLLOW = otherwise("follow_up")
BENIGN = Category("benign", "a pure cyst", "low", "under 1%")
VERY_LOW = Category(
    "very_low",
    "very low suspicion",
    "low",
    "under 3%",
    (at_least(20, "consider_fna"), more_than(10, "follow_up")),
    "in 24 months or more",
)
LOW = Category("low", "low suspicion", "low", "5–10%", (at_least(15, "fna"), _FOLLOW), "in 12 to 24 months")
INTERMEDIATE = Category(
    "intermediate",
    "intermediate suspicion",
    "intermediate",
    "10–20%",
    (at_least(10, "fna"), _FOLLOW),
    "in 12 to 24 months",
)
HIGH = Category("high", "high suspicion", "high", "over 70–90%", (at_least(10, "fna"), _FOLLOW), "in 6 to 12 months")


def _category(nodule: Descriptors) -> Category | str:
    """Or why there is none."""
    if nodule.composition == "cystic":
        return BENIGN
    if nodule.has_suspicious_feature or "broken_rim" in nodule.features:
        return HIGH if nodule.is_hypoechoic else "It has a suspicious feature, but is not known to be hypoechoic."
    if nodule.composition == "mixed" and "eccentric_solid_part" in nodule.features:
        return LOW
    if nodule.composition in ("mixed", "spongiform"):
        return VERY_LOW
    if "undetermined" in (nodule.composition, nodule.echogenicity):
        return "Its pattern would turn on what cannot be determined."
    return INTERMEDIATE if nodule.is_hypoechoic else LOW


def assess(nodule: Descriptors, size_mm: float | None) -> Assessment:
    if missing := nodule.missing():
        return Assessment(system=SYSTEM, missing=missing)
    if isinstance(category := _category(nodule), str):
        return unclassifiable(SYSTEM, category)
    notes = nodule.assumptions()
    if category is VERY_LOW and nodule.composition == "mixed":
        notes.append("The solid part is taken as not eccentric.")
    if category not in (BENIGN, HIGH) and "rim" in (nodule.foci or ()):
        notes.append("The rim is taken as unbroken.")
    return Assessment(system=SYSTEM, notes=notes, **category.fields_at(size_mm))
