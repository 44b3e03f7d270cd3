"""EU-TIRADS: Russ et al., Eur Thyroid J 2017;6:225. Its thresholds mean "more than"."""

from isthmus.models.guidelines.assessment import Assessment, Category, more_than, otherwise, unclassifiable
from isthmus.models.guidelines.descriptors import Descriptors

SYSTEM = "EU-TIRADS 2017"

BENIGN = Category("2", "benign", "low", "about 0%")
LOW = Category("3", "low risk", "low", "2–4%", (more_than(20, "fna"),))
INTERMEDIATE = Category("4", "intermediate risk", "intermediate", "6–17%", (more_than(15, "fna"),))
HIGH = Category(
    "5", "high risk", "high", "26–87%", (more_than(10, "fna"), otherwise("consider_fna")), "under active surveillance"
)


def _category(nodule: Descriptors) -> Category | None:
    if nodule.composition == "cystic":
        return BENIGN
    if nodule.has_suspicious_feature or nodule.echogenicity == "very_hypoechoic" or "round" in nodule.features:
        return HIGH
    if nodule.composition == "spongiform":
        return BENIGN
    if nodule.echogenicity == "undetermined":
        return None
    return INTERMEDIATE if nodule.is_hypoechoic else LOW  # A mixed nodule goes by its solid part.


def assess(nodule: Descriptors, size_mm: float | None) -> Assessment:
    if missing := nodule.missing():
        return Assessment(system=SYSTEM, missing=missing)
    if not (category := _category(nodule)):
        return unclassifiable(SYSTEM, "Its category would turn on the echogenicity.")
    notes = nodule.assumptions()
    if category is BENIGN and nodule.composition == "spongiform":
        notes.append("Taken as entirely spongiform.")
    return Assessment(system=SYSTEM, notes=notes, **category.fields_at(size_mm))
